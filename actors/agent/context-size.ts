import type { EffectOf } from '../../protocol/effects.ts';
import type { ModelFailure } from '../../protocol/messages.ts';
import type { History, OldRounds } from './history.ts';
import { SilentCut } from './silent-cut.ts';
import type { Window } from './window.ts';

/** How much of the budget a compaction leaves as it was. */
const KEPT_SHARE = 0.35;
/** What the history may take even if the system prompt and the tools leave less, since no compaction shortens those. */
export const LEAST_HISTORY_SHARE = 0.25;
const MAX_UNDERESTIMATE = 4;

/** How full the model's context is, by an estimate that the provider's own counts correct. */
export class ContextSize {
  /** The provider's count of the last request over the estimate of it. */
  #scale = 1;
  /** The window of the model that was asked last. */
  #window: Window;
  #requested = 0;
  /** The size of a request that was rejected in words that do not say why, while remedies are tried. */
  #rejected: number | undefined;
  #silentCut: SilentCut | undefined;

  constructor(
    private readonly history: Pick<History, 'tokens' | 'messages' | 'record' | 'oldRounds' | 'allRounds'>,
    /** Of the agent's model, and of its fallbacks. */
    private windows: readonly Window[],
    /** The size of the system prompt and the tools. */
    private readonly fixedTokens: () => number,
  ) {
    this.#window = windows[0]!;
  }

  /** The agent's settings have been replaced. */
  useWindows(windows: readonly Window[]): void {
    this.windows = windows;
    this.requesting(0);
  }

  get tokens(): number {
    return this.history.tokens + this.fixedTokens();
  }

  /** The budget, in the estimate's own units. */
  get budget(): number {
    return this.#window.tokens / this.#scale;
  }

  requesting(model: number): void {
    const window = this.windows[model] ?? this.windows[0]!;
    if (window !== this.#window) this.#silentCut = this.#rejected = undefined;
    this.#window = window;
    this.#requested = this.tokens;
  }

  refused({ kind }: ModelFailure): void {
    if (kind === 'too-long') this.#window.overflowedAt(this.#requested * this.#scale);
    if (kind === 'rejected') this.#rejected ??= this.#requested * this.#scale;
  }

  /** Returns false if the count shows that the provider read only part of the request. */
  accepted(counted: number, isComparable: boolean): boolean {
    const window = this.#window;
    if (this.#rejected !== undefined && this.history.record.beforeTrial) window.seemedToOverflowAt(this.#rejected);
    this.#rejected = undefined;
    this.#silentCut = isComparable && window.mayCutSilently ? (this.#silentCut ?? new SilentCut()) : undefined;
    if (this.#silentCut?.isShownBy(counted, this.history.messages)) {
      window.cutsSilently = true;
      window.overflowedAt(counted);
      return false;
    }
    this.#scale = Math.min(Math.max(counted / this.#requested, 1), MAX_UNDERESTIMATE);
    window.took(this.#requested * this.#scale);
    return true;
  }

  wouldOverflow(newTokens: number): boolean {
    return this.history.tokens + newTokens > this.#room;
  }

  /** What a compaction would summarise. A provider's own limit may be below the budget, so it always frees a share. */
  oldRounds(keeps?: EffectOf<'compact'>['keeps']): OldRounds | undefined {
    if (keeps === 'nothing') return this.history.allRounds();
    return this.history.oldRounds(keeps ? 0 : Math.min(this.#room, this.history.tokens) * KEPT_SHARE);
  }

  get #room(): number {
    return Math.max(this.budget - this.fixedTokens(), this.budget * LEAST_HISTORY_SHARE);
  }
}
