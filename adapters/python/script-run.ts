import { cleanSource } from '../../machines/rules/scripts/clean-source.ts';
import { pythonName } from '../../machines/rules/scripts/python-name.ts';
import type { PythonProcess, Report } from './python-process.ts';

export interface Script {
  code: string;
  /** Exact names. Each is `tools["exact"]`, and a global under its `pythonName` unless another tool shares that. */
  tools: readonly string[];
  timeLimitMs: number;
  /** Must not reject. It is never called once the script has ended or been interrupted. */
  call(name: string, input: Record<string, unknown>): Promise<string>;
  /** When given, the script can `await wake_agent(payload)`. Must not reject. */
  wake?(payload: string): Promise<void>;
  signal: AbortSignal;
}

export interface ScriptResult {
  /** `rejected`: Python refused to compile it, so nothing ran. `unavailable`: Python could not be started. */
  status: 'ok' | 'error' | 'rejected' | 'timeout' | 'aborted' | 'died' | 'unavailable';
  /** Null unless the script ended by itself. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

type Ending = Pick<ScriptResult, 'status' | 'exitCode'> & { traceback: string };

/** One script's exchange with the Python process, from its code to its result. */
export class ScriptRun {
  readonly result: Promise<ScriptResult>;
  #resolve!: (result: ScriptResult) => void;
  #started = false;
  #interruption?: 'timeout' | 'aborted';
  #ending?: Ending;
  #output?: { stdout: string; stderr: string };

  constructor(
    private readonly id: number,
    private readonly script: Script,
    private readonly python: PythonProcess,
  ) {
    this.result = new Promise((resolve) => (this.#resolve = resolve));
    const { code, tools } = script;
    const canWake = script.wake !== undefined;
    python.send({ type: 'run', run: id, code: cleanSource(code), tools, identifiers: identifiers(tools), canWake });
  }

  receive(report: Exclude<Report, { type: 'exit' }>): void {
    switch (report.type) {
      case 'started':
        this.#started = true;
        // Python ignores an interrupt until the script has started.
        if (this.#interruption) this.python.signal('SIGINT');
        return;
      case 'call':
      case 'wake':
        if (report.run === this.id && !this.#ending && !this.#interruption) void this.#answer(report);
        return;
      case 'result':
        this.#ending = report;
        break;
      case 'output':
        this.#output ??= report;
    }
    // These two come on separate channels, in either order.
    if (this.#ending && this.#output) this.end(this.#ending);
  }

  interrupt(cause: 'timeout' | 'aborted'): void {
    if (this.#interruption) return;
    this.#interruption = cause;
    if (this.#started) this.python.signal('SIGINT');
  }

  end({ status, exitCode, traceback }: Ending): void {
    const { stdout = '', stderr = '' } = this.#output ?? {};
    const separator = traceback && stderr && !stderr.endsWith('\n') ? '\n' : '';
    const ending = this.#interruption ? { status: this.#interruption, exitCode: null } : { status, exitCode };
    this.#resolve({ ...ending, stdout, stderr: stderr + separator + traceback });
  }

  async #answer(request: Extract<Report, { type: 'call' | 'wake' }>): Promise<void> {
    const { script } = this;
    const text = await (request.type === 'call'
      ? script.call(request.name, request.input)
      : script.wake?.(request.payload));
    this.python.send({ type: 'answer', id: request.id, text });
  }
}

/** Pairs of identifier and tool. A shared identifier goes to none of the tools, unless it is one's exact name. */
function identifiers(tools: readonly string[]): [string, string][] {
  const pairs = tools.map((tool): [string, string] => [pythonName(tool), tool]);
  const uses = new Map<string, number>();
  for (const [identifier] of pairs) uses.set(identifier, (uses.get(identifier) ?? 0) + 1);
  return pairs.filter(([identifier, tool]) => identifier === tool || uses.get(identifier) === 1);
}
