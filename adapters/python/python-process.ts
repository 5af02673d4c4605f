import { spawn, type ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';

/** All that a script inherits from the host's environment. */
const INHERITED = ['PATH', 'HOME', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'];
const STARTUP_ERROR_LIMIT = 2000;

const request = { run: z.number(), id: z.number() };
const Report = z.discriminatedUnion('type', [
  z.object({ type: z.literal('started') }),
  z.object({ type: z.literal('call'), ...request, name: z.string(), input: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('wake'), ...request, payload: z.string() }),
  z.object({
    type: z.literal('result'),
    status: z.enum(['ok', 'error', 'rejected']),
    exitCode: z.number(),
    traceback: z.string(),
  }),
  z.object({ type: z.literal('output'), stdout: z.string().default(''), stderr: z.string().default('') }),
  // A negative code is the number of the signal that killed the runner.
  z.object({ type: z.literal('exit'), code: z.number().nullable() }),
]);
export type Report = z.infer<typeof Report>;

/** interpreter.py as a child process. That file describes its two halves and their channels. */
export class PythonProcess {
  /** Resolves after the last report, with whatever kept Python from starting. */
  readonly closed: Promise<string>;
  readonly #child: ChildProcess;
  readonly #runner: Duplex;
  readonly #supervisor: Duplex;

  constructor(python: string, onReport: (report: Report) => void) {
    const file = fileURLToPath(new URL('./interpreter.py', import.meta.url));
    const child = spawn(python, ['-X', 'utf8', file], {
      env: Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])),
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      detached: true,
    });
    this.#child = child;

    let complaint = '';
    const complain = (text: string) => (complaint = (complaint + text).slice(-STARTUP_ERROR_LIMIT));
    child.on('error', (error) => complain(error.message));
    child.on('exit', () => this.signal('SIGKILL'));
    child.stderr?.setEncoding('utf8').on('data', complain);
    this.closed = new Promise((resolve) => child.on('close', () => resolve(complaint.trim())));

    this.#runner = child.stdio[3] as Duplex;
    this.#supervisor = child.stdio[4] as Duplex;
    for (const input of [this.#runner, this.#supervisor]) {
      // A broken channel means that the process is going, which `closed` reports.
      input.on('error', () => {});
      createInterface({ input })
        .on('error', () => {})
        .on('line', (line) => {
          const report = parseReport(line);
          if (report) onReport(report);
        });
    }
  }

  send(message: object): void {
    this.#runner.write(`${JSON.stringify(message)}\n`);
  }

  /** Signals the interpreter and its children, as a terminal would. */
  signal(signal: NodeJS.Signals): void {
    try {
      if (this.#child.pid) process.kill(-this.#child.pid, signal);
    } catch {
      // They have all gone already.
    }
  }

  /** Has the supervisor kill everything and report the output so far, just as it does when the host dies. */
  kill(): void {
    this.#supervisor.end();
  }
}

/** Nothing for a line that an interrupt cut short, or that a script wrote to the descriptor by mistake. */
function parseReport(line: string): Report | undefined {
  try {
    return line ? Report.parse(JSON.parse(line)) : undefined;
  } catch {
    return undefined;
  }
}
