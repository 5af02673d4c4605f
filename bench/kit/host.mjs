import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createHost } from '../../dist/index.js';
import { weather } from '../standard/sayso.mjs';
import { Connector } from './connector.mjs';
import { median, timed } from './measure.mjs';
import { instantModel } from './model.mjs';

const SAYSO = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
// LevelDB maps its tables into memory, where the kernel may drop them. So only anonymous memory is counted (Linux).
const REPORT = `data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from 'node:fs';
  let peakKb = 0;
  const sample = () => (peakKb = Math.max(peakKb, /RssAnon:\\s+(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));
  setInterval(sample, 50).unref();
  process.on('exit', () => console.log(JSON.stringify({ ...process.resourceUsage(), peakKb: sample() })));
`)}`;

/** A started host with the resident `ada`, whose store is `data` in `dir`. `wire` puts its connector on a WebSocket. */
export async function startHost(dir, { channels = 1, wire = false, agent, ...settings } = {}) {
  const connector = new Connector(channels);
  const served = wire ? await connector.listen() : undefined;
  const options = {
    store: join(dir, 'data'),
    mcpServers: { chat: served ? { url: served.url } : { connect: connector.connect } },
    agents: { ada: { model: instantModel(), tools: [weather], forks: false, ...agent } },
    ...settings,
  };
  const host = createHost(options);
  const readyMs = await timed(() => host.start());
  await connector.opened;
  return { host, connector, options, readyMs, stop: () => host.stop().finally(served?.close) };
}

/** No command that is timed calls the model or the server. */
function writeConfig(dir) {
  const model = { provider: 'openai-compatible', id: 'unused', baseURL: 'http://127.0.0.1:9/v1' };
  const config = { mcpServers: { chat: { url: '${UNSET}' } }, agents: { ada: { model, forks: true } } };
  writeFileSync(join(dir, 'sayso.json'), JSON.stringify(config));
}

/** Runs the `sayso` command on the store in `dir`. */
export function sayso(dir, ...args) {
  writeConfig(dir);
  return promisify(execFile)(process.execPath, [SAYSO, ...args], { cwd: dir, maxBuffer: 2 ** 30 });
}

/** The same on a stopped store. Gives the command's time, its CPU time and its peak memory. */
export function measuredSayso(dir, ...args) {
  writeConfig(dir);
  const start = performance.now();
  const options = { cwd: dir, stdio: ['ignore', 'pipe', 'ignore'], encoding: 'utf8', maxBuffer: 2 ** 30 };
  const output = execFileSync(process.execPath, ['--import', REPORT, SAYSO, ...args], options);
  const { userCPUTime, systemCPUTime, peakKb } = JSON.parse(output.trim().split('\n').at(-1));
  return { s: (performance.now() - start) / 1000, cpuS: (userCPUTime + systemCPUTime) / 1e6, peakMb: peakKb / 1024 };
}

/** The median time of `count` runs of `work`, in milliseconds. */
export async function medianMs(count, work) {
  const times = [];
  while (times.length < count) times.push(await timed(() => work(times.length)));
  return median(times);
}

/** Calls `work` with each number below `count`, `width` at a time. */
export async function inParallel(count, width, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

export function heapMb() {
  globalThis.gc();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** A model that answers each request with the parts that `answer(prompt)` gives: texts, and `[tool, input]` calls. */
export function modelOf(answer) {
  let calls = 0;
  const partOf = (part) =>
    typeof part === 'string'
      ? { type: 'text-delta', id: 'text', delta: part }
      : { type: 'tool-call', toolCallId: `call_${++calls}`, toolName: part[0], input: JSON.stringify(part[1]) };
  const finish = { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } };
  return {
    ...instantModel(),
    doStream: async ({ prompt }) => ({ stream: ReadableStream.from([...answer(prompt).map(partOf), finish]) }),
  };
}
