// The workloads with a model over HTTP, the same for every system.
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuTimed, median, percentile } from '../kit/measure.mjs';
import { drive } from './drive.mjs';
import { QUESTION, SYSTEM, TOOL } from './turn.mjs';

const WIDTH = 100;
/** About as long as a turn takes the model. */
const TURN_MS = 800;

/** `width` conversations from `first` on take `turns` each. They start apart, as people do. Returns the CPU of a turn. */
async function cpuMsOf(turn, first, width, turns, question) {
  const converse = async (_, index) => {
    await sleep((index * TURN_MS) / width);
    for (let count = 0; count < turns; count++) await turn(first + index, question);
  };
  return (await cpuTimed(() => Promise.all(Array.from({ length: width }, converse)))) / (width * turns);
}

/** CPU of the whole process for each turn, with 100 conversations at once, after 100 others to warm up. */
export const cpu = ({ warmTurns, turns, ...options }) =>
  drive(options, 2 * WIDTH, async (turn) => {
    await cpuMsOf(turn, 0, WIDTH, warmTurns);
    return { cpuMs: await cpuMsOf(turn, WIDTH, WIDTH, turns) };
  });

/** 50 messages a second over 500 conversations: how much longer a turn takes than the endpoint spent on it. */
export const latency = ({ seconds, ...options }) =>
  drive(options, 500, async (turn, endpoint) => {
    const [warming, gapMs] = [500, 20];
    const lastOf = [];
    const times = [];
    const start = performance.now();
    for (let index = 0; index < warming + (seconds * 1000) / gapMs; index++) {
      // A message counts from when it was due, so a process that falls behind is not excused the wait.
      const due = start + index * gapMs;
      while (performance.now() < due) await sleep(due - performance.now());
      lastOf[index % 500] = Promise.resolve(lastOf[index % 500]).then(async () => {
        await turn(index % 500, `${QUESTION} (${index})`);
        times[index] = performance.now() - due;
      });
    }
    await Promise.all(lastOf);
    const { ownMs } = await endpoint.report();
    const added = times.map((ms, index) => ms - ownMs[index]).slice(warming);
    return { medianMs: median(added), p99Ms: percentile(added, 0.99) };
  });

/** CPU of a turn with no history, and with 100,000 tokens of it, which `fillers` long messages build up. */
export const history = (options) => {
  const [width, fillers] = [40, 20];
  const line = 'The ferry to the islands leaves at nine, and the forecast for the crossing is fair.\n';
  const long = `${line.repeat(400_000 / fillers / line.length)}${QUESTION}`;
  return drive(options, 6 * width, async (turn, endpoint) => {
    await cpuMsOf(turn, width, width, fillers, long);
    const firsts = [];
    for (let wave = 2; wave < 6; wave++) firsts.push(await cpuMsOf(turn, wave * width, width, 1));
    const firstMs = median(firsts);
    const longMs = await cpuMsOf(turn, width, width, 4);
    const requestKb = JSON.stringify((await endpoint.report()).lastRequest).length / 1000;
    return { firstMs, longMs, addedMs: longMs - firstMs, ratio: longMs / firstMs, requestKb };
  });
};

/** What the host adds to each request: its part of the system prompt, and its own tools as JSON. */
export const tokens = (options) =>
  drive(options, 1, async (turn, endpoint) => {
    await turn(0);
    const { messages, tools } = (await endpoint.report()).lastRequest;
    const builtIn = tools.filter((tool) => tool.function.name !== TOOL.name);
    const added = messages[0].content.replace(SYSTEM, '') + JSON.stringify(builtIn);
    const { getEncoding } = await import('js-tiktoken');
    return { fixedTokens: getEncoding('o200k_base').encode(added).length, bytes: Buffer.byteLength(added) };
  });
