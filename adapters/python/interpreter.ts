import { after, type Cancel, type Clock } from '../clock.ts';
import { PythonProcess, type Report } from './python-process.ts';
import { ScriptRun, type Script, type ScriptResult } from './script-run.ts';

export type { Script, ScriptResult };

/** How long a process has to obey before it is treated more firmly. */
const GRACE_MS = 2000;

/** A Python process that runs scripts in one set of globals. It starts with the first script. */
export class Interpreter {
  #process?: PythonProcess;
  #current?: ScriptRun;
  #runs = 0;
  #alive = true;
  #hasReported = false;
  #exitCode: number | null = null;

  constructor(private readonly options: { python: string; clock: Clock }) {}

  /** False once the process has died, been killed or been closed. Its globals are gone, and it runs nothing more. */
  get alive(): boolean {
    return this.#alive;
  }

  /** Never rejects. The caller waits for one script's result before it runs the next. */
  async run(script: Script): Promise<ScriptResult> {
    if (script.signal.aborted) return unrun('aborted', '');
    if (!this.#alive) return unrun('died', 'The interpreter had already stopped, so the script did not run.\n');
    try {
      this.#process ??= this.#start();
    } catch (error) {
      this.#alive = false;
      return unrun('unavailable', this.#cannotStart(String(error)));
    }

    const { clock } = this.options;
    const run = (this.#current = new ScriptRun(++this.#runs, script, this.#process));
    let cancelKill: Cancel | undefined;
    const stop = (cause: 'timeout' | 'aborted') => {
      run.interrupt(cause);
      cancelKill ??= after(clock, GRACE_MS, () => void this.close());
    };
    const abort = () => stop('aborted');
    const cancelLimit = after(clock, script.timeLimitMs, () => stop('timeout'));
    script.signal.addEventListener('abort', abort);

    const result = await run.result;
    this.#current = undefined;
    script.signal.removeEventListener('abort', abort);
    cancelLimit();
    cancelKill?.();
    return result;
  }

  /** Kills the process and its children now. A script that is running ends as `aborted`. */
  async close(): Promise<void> {
    this.#alive = false;
    const python = this.#process;
    if (!python) return;
    python.kill();
    this.#current?.interrupt('aborted');
    const cancel = after(this.options.clock, GRACE_MS, () => python.signal('SIGKILL'));
    await python.closed;
    cancel();
  }

  #start(): PythonProcess {
    const python = new PythonProcess(this.options.python, (report) => this.#receive(report));
    void python.closed.then((complaint) => this.#closed(complaint));
    return python;
  }

  #receive(report: Report): void {
    this.#hasReported = true;
    if (report.type !== 'exit') return this.#current?.receive(report);
    this.#alive = false;
    this.#exitCode = report.code;
  }

  #closed(complaint: string): void {
    this.#alive = false;
    if (!this.#hasReported) {
      return this.#current?.end({ status: 'unavailable', exitCode: null, traceback: this.#cannotStart(complaint) });
    }
    const code = this.#exitCode;
    const how =
      code === null ? 'was killed' : code < 0 ? `was killed by signal ${-code}` : `exited with status ${code}`;
    const exitCode = code !== null && code >= 0 ? code : null;
    this.#current?.end({ status: 'died', exitCode, traceback: `The interpreter ${how}, and its globals are gone.\n` });
  }

  #cannotStart(reason: string): string {
    return `Could not start Python 3.9 or later as "${this.options.python}": ${reason || 'it exited at once'}\n`;
  }
}

const unrun = (status: ScriptResult['status'], stderr: string): ScriptResult => ({
  status,
  exitCode: null,
  stdout: '',
  stderr,
});

export type Python = Pick<Interpreter, 'run' | 'alive' | 'close'>;

/** Gives a stand-in for the Python process, as a simulation needs. */
export type MakeInterpreter = (options: ConstructorParameters<typeof Interpreter>[0]) => Python;
