import { execFileSync } from 'node:child_process';
import { Interpreter, type Script } from '../../adapters/python/interpreter.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';

/** Set this to try another version of Python. */
export const PYTHON = process.env.SAYSO_TEST_PYTHON ?? 'python3';
export const TIME_LIMIT_MS = 60_000;

const opened: Interpreter[] = [];
afterEach(() => Promise.all(opened.splice(0).map((interpreter) => interpreter.close())));

/** A real interpreter on a virtual clock. Each tool answers with its own name, and `calls` lists the names. */
export function openInterpreter(python = PYTHON) {
  const clock = new VirtualClock();
  const interpreter = new Interpreter({ python, clock });
  opened.push(interpreter);
  const calls: string[] = [];
  const run = (code: string, options: Partial<Script> = {}) =>
    interpreter.run({
      code,
      tools: ['chat--read', 'skip_reply'],
      timeLimitMs: TIME_LIMIT_MS,
      signal: new AbortController().signal,
      call: async (name) => (calls.push(name), name),
      ...options,
    });

  /** Starts a script, and returns once it has called a tool, which never answers. */
  async function begin(code: string, options: Partial<Script> = {}) {
    let result;
    const input = await new Promise((called) => {
      result = run(code, { ...options, call: (_, input) => new Promise(() => called(input)) });
    });
    return { result, input };
  }
  return { clock, interpreter, calls, run, begin };
}

/** Python that calls a tool without waiting for it, so that a test knows that the line after it is about to run. */
export const announce = (input = '{}') => `pending = chat__read(${input}); pending.send(None)`;

/** Those of `pids` that are running. One that has died but has not been reaped is not. */
export function running(pids: number[]): number[] {
  return execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([pid, state]) => pids.includes(Number(pid)) && !state.startsWith('Z'))
    .map(([pid]) => Number(pid));
}
