import { setMaxListeners } from 'node:events';
import type { AgentTrace } from '../../protocol/traces.ts';
import type { Store } from '../../store/store.ts';
import type { Exit } from './mail.ts';

/** Made once: the default reason takes a stack trace, for each agent that leaves memory. */
const TURN_ENDED = new DOMException('The turn has ended.', 'AbortError');

export class AgentExit implements Exit {
  isGone = false;
  #turn: AbortController | undefined;

  constructor(
    private readonly store: Pick<Store, 'after'>,
    readonly traceNow: (trace: AgentTrace) => void,
    private readonly fault: (error: unknown) => void,
  ) {}

  afterCommit(action: () => void | Promise<void>): void {
    this.evenIfGone(() => {
      if (!this.isGone) action()?.catch(this.fault);
    });
  }

  afterCommitInTurn(action: (signal: AbortSignal) => Promise<void>): void {
    if (!this.#turn) setMaxListeners(0, (this.#turn = new AbortController()).signal);
    const { signal } = this.#turn;
    this.afterCommit(() => action(signal));
  }

  evenIfGone(action: () => void): void {
    this.store.after(() => {
      try {
        action();
      } catch (error) {
        this.fault(error);
      }
    });
  }

  trace(trace: AgentTrace): void {
    this.store.after(() => this.traceNow(trace));
  }

  /** Aborts all that `afterCommitInTurn` has started. */
  interrupt(): void {
    this.#turn?.abort(TURN_ENDED);
    this.#turn = undefined;
  }

  close(): void {
    this.isGone = true;
    this.interrupt();
  }
}
