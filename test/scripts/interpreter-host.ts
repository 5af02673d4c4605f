// A host for a test to kill. It runs one script, and prints the input of each call that the script makes.
import { systemClock } from '../../adapters/clock.ts';
import { Interpreter } from '../../adapters/python/interpreter.ts';

const [python, code] = process.argv.slice(2);
await new Interpreter({ python, clock: systemClock }).run({
  code,
  tools: ['chat--read'],
  timeLimitMs: 30_000,
  signal: new AbortController().signal,
  call: (_, input) => new Promise(() => console.log(JSON.stringify(input))),
});
