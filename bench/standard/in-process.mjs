// The workloads with an instant model in process, the same for every system.
import { median, timed } from '../kit/measure.mjs';
import { drive } from './drive.mjs';

/** More than Sayso gets through, since its connector registers its channels before the clock starts. */
const CONVERSATIONS_PER_SECOND = 3000;

/** Repeats `step` on `width` new conversations at a time: first to warm up, and then timed. */
function rate({ warmSeconds, seconds, ...options }, width, turnsEach, step) {
  const conversations = Math.ceil((warmSeconds + seconds) * CONVERSATIONS_PER_SECOND);
  return drive(options, conversations + width, async (turn) => {
    let next = 0;
    const run = async (duration) => {
      const [first, start, loop] = [next, performance.now(), performance.eventLoopUtilization()];
      for (; performance.now() - start < duration * 1000 && next < conversations; next += width) await step(turn, next);
      const turns = (next - first) * turnsEach;
      const { active, idle } = performance.eventLoopUtilization(loop);
      return {
        turnsPerSecond: (turns * 1000) / (performance.now() - start),
        busyMs: active / turns,
        waitingMs: idle / turns,
      };
    };
    await run(warmSeconds);
    return run(seconds);
  });
}

/** Waves of 100 new conversations, of 3 turns each. */
export const hundred = (options) =>
  rate(options, 100, 3, (turn, first) =>
    Promise.all(
      Array.from({ length: 100 }, async (_, index) => {
        for (let count = 0; count < 3; count++) await turn(first + index);
      }),
    ),
  );

/** Turn 300 over turn 10 of one conversation, each the median of the 9 turns around it, after other turns to warm up. */
export const growth = ({ warmTurns, repeats, ...options }) =>
  drive(options, warmTurns + repeats, async (turn) => {
    for (let conversation = 0; conversation < warmTurns; conversation++) await turn(conversation);
    const ratios = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      const times = [];
      while (times.length < 304) times.push(await timed(() => turn(warmTurns + repeat)));
      ratios.push(median(times.slice(295)) / median(times.slice(5, 14)));
    }
    return { growth: median(ratios) };
  });
