import { setMaxListeners } from 'node:events';
import { after, type Cancel, type Clock } from '../../adapters/clock.ts';
import { Interpreter, type MakeInterpreter, type Python } from '../../adapters/python/interpreter.ts';
import type { readScript } from '../../machines/rules/scripts/read-script.ts';
import { clip, quote } from '../../prompt/present.ts';
import type { CodeExecutionConfig } from '../../protocol/config.ts';
import { textPart } from '../../protocol/messages.ts';
import type { Notice } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import type { Caller, CallResult, ScriptActions } from '../tools/call-site.ts';
import { refuse, reply } from '../tools/handler.ts';
import type { Exit, Sender } from './mail.ts';

interface Ports {
  sender: Pick<Sender, 'send'>;
  exit: Exit;
  store: Pick<Store, 'nextId' | 'committed'>;
  clock: Clock;
  interpreter: MakeInterpreter | undefined;
  /** An ephemeral run ends with its answer. */
  outlivesTurns: boolean;
  /** The tools that a script can call, and those of them that could silence its round. */
  scriptTools(): readonly string[];
  routingTools(): string[];
  callTool(caller: Caller, name: string, input: Record<string, unknown>): Promise<string>;
}

const MAX_BACKGROUND = 3;
const BACKGROUND_LIMIT_MS = 24 * 3_600_000;
const MAX_NEWS_CHARS = 4000;

type Run = Awaited<ReturnType<Python['run']>>;

const STATUS: Record<Run['status'], string> = {
  ok: 'finished',
  error: 'failed',
  rejected: 'did not compile, so nothing ran',
  timeout: 'stopped at its time limit',
  aborted: 'cancelled',
  died: 'the interpreter died',
  unavailable: 'Python could not be started',
};

function report({ status, exitCode, stdout, stderr }: Run, lostGlobals = false): string {
  const exit = `exit status: ${exitCode ?? 'none'} (${STATUS[status]}${lostGlobals ? '; its globals are gone' : ''})`;
  return [stdout && `stdout:\n${stdout}`, stderr && `stderr:\n${stderr}`, exit].filter(Boolean).join('\n');
}

/** An agent's Python: one interpreter for its foreground scripts, and one for each background script. */
export class Scripts implements ScriptActions {
  /** Pending until the parser is there, which a host without scripts never loads. */
  loading: Promise<void> | undefined;
  #read: typeof readScript | undefined;
  /** `marked`: an earlier script has left a way to reach a routing tool that a later one need not name. */
  #foreground: { interpreter: Python; marked: boolean } | undefined;
  /** Settles when the next foreground script may run. An approved one can come before the parser has loaded. */
  #last: Promise<unknown>;
  #cancelReclaim: Cancel | undefined;
  readonly #background = new Map<string, { interpreter: Python; abort: AbortController; startedAt: number }>();

  constructor(
    private readonly ports: Ports,
    private readonly settings: CodeExecutionConfig,
  ) {
    this.#last = this.loading = import('../../machines/rules/scripts/read-script.ts').then(({ readScript }) => {
      this.#read = readScript;
      this.loading = undefined;
    });
  }

  /** It holds a process, so the agent must stay in memory. */
  get busy(): boolean {
    return this.#foreground !== undefined || this.#background.size > 0;
  }

  /** The gate. When in doubt the round waits: that costs time, and the other mistake leaks. */
  mightSilence(code: string): boolean {
    return (
      (this.#foreground?.marked === true && this.#foreground.interpreter.alive) || this.#reading(code).mightSilence
    );
  }

  run(code: string, timeLimitMs: number | undefined, site: Caller): Promise<CallResult> {
    const result = this.#last.then(() =>
      this.#runNow(code, Math.min(timeLimitMs ?? Infinity, this.settings.timeLimitMs), site),
    );
    this.#last = result.catch(() => undefined);
    return result;
  }

  start(code: string, timeLimitMs = BACKGROUND_LIMIT_MS, people: string[]): CallResult {
    const { store, clock, sender, exit } = this.ports;
    if (!this.ports.outlivesTurns) return refuse('This run ends with its answer, so it can have no background script.');
    if (this.#background.size >= MAX_BACKGROUND)
      return refuse(`At most ${MAX_BACKGROUND} background scripts run at once. Cancel one first.\n${this.#listing()}`);
    const scriptId = `s${store.nextId()}`;
    const script = { interpreter: this.#spawn(), abort: new AbortController(), startedAt: clock.now() };
    const tell = (news: string, text: string): Notice[] => [
      { tag: 'script', text: `${scriptId} ${news}:\n${quote(clip(text, MAX_NEWS_CHARS))}`, forTurn: true },
    ];
    const wake = async (payload: string) => {
      sender.send({ event: { type: 'script-woke', scriptId }, notices: tell('wakes you', payload) });
      await store.committed().catch(() => undefined);
    };

    this.#background.set(scriptId, script);
    sender.send({ event: { type: 'script-started', scriptId } });
    exit.afterCommit(async () => {
      const caller = { roundId: null, callId: 0, people, signal: script.abort.signal };
      const run = await this.#execute(
        script.interpreter,
        code,
        Math.min(timeLimitMs, BACKGROUND_LIMIT_MS),
        caller,
        wake,
      );
      await script.interpreter.close();
      // A script that the host's stop has killed is reported at the next start.
      if (!this.#background.delete(scriptId)) return;
      sender.send({
        event: { type: 'script-ended', scriptId, wakes: run.status !== 'ok' },
        notices: tell('has ended', report(run)),
      });
    });
    return reply(`Started ${scriptId} in the background.`);
  }

  list(): CallResult {
    return reply(this.#listing());
  }

  cancel(scriptId: string): CallResult {
    const script = this.#background.get(scriptId);
    if (!script) return refuse(`No background script has that id.\n${this.#listing()}`);
    this.#background.delete(scriptId);
    script.abort.abort();
    void script.interpreter.close();
    this.ports.sender.send({ event: { type: 'script-ended', scriptId, wakes: false } });
    return reply(`Cancelled ${scriptId}.`);
  }

  async close(): Promise<void> {
    const scripts = [...this.#background.values()];
    const interpreters = [...scripts, ...(this.#foreground ? [this.#foreground] : [])].map(
      ({ interpreter }) => interpreter,
    );
    this.#cancelReclaim?.();
    this.#background.clear();
    this.#foreground = undefined;
    for (const { abort } of scripts) abort.abort();
    await Promise.all(interpreters.map((interpreter) => interpreter.close()));
  }

  async #runNow(code: string, timeLimitMs: number, site: Caller): Promise<CallResult> {
    if (site.signal.aborted) return refuse('The script was not run.');
    this.#cancelReclaim?.();
    if (!this.#foreground?.interpreter.alive) this.#foreground = { interpreter: this.#spawn(), marked: false };
    const foreground = this.#foreground;
    const wasMarked = foreground.marked;
    foreground.marked ||= this.#reading(code).marks;

    const run = await this.#execute(foreground.interpreter, code, timeLimitMs, site);
    if (run.status === 'rejected') foreground.marked = wasMarked;
    if (this.#foreground === foreground) {
      this.#cancelReclaim = after(this.ports.clock, this.settings.idleReclaimMs, () => {
        this.#foreground = undefined;
        void foreground.interpreter.close();
      });
    }
    return {
      content: [textPart(report(run, !foreground.interpreter.alive && run.status !== 'unavailable'))],
      isError: run.status !== 'ok',
    };
  }

  async #execute(
    interpreter: Python,
    code: string,
    timeLimitMs: number,
    from: Caller,
    wake?: (payload: string) => Promise<void>,
  ): Promise<Run> {
    // Calls that are still under way when the script returns are cancelled with its tasks.
    const returned = new AbortController();
    const caller = {
      roundId: from.roundId,
      callId: from.callId,
      people: from.people,
      signal: AbortSignal.any([from.signal, returned.signal]),
    };
    setMaxListeners(0, caller.signal);
    const call = (name: string, input: Record<string, unknown>) => this.ports.callTool(caller, name, input);
    const run = await interpreter.run({
      code,
      tools: this.ports.scriptTools(),
      timeLimitMs,
      call,
      wake,
      signal: from.signal,
    });
    returned.abort();
    return run;
  }

  #reading(code: string): ReturnType<typeof readScript> {
    return this.#read!(code, this.ports.routingTools());
  }

  #spawn(): Python {
    const { clock, interpreter } = this.ports;
    const options = { python: this.settings.python, clock };
    return interpreter ? interpreter(options) : new Interpreter(options);
  }

  #listing(): string {
    const now = this.ports.clock.now();
    const lines = Array.from(
      this.#background,
      ([id, { startedAt }]) => `${id}: running for ${Math.round((now - startedAt) / 1000)} s`,
    );
    return lines.join('\n') || 'No background script is running.';
  }
}
