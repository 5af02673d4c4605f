import type { History, OldRounds } from './history.ts';

/** How much of the budget a compaction leaves as it was. */
const KEPT_SHARE = 0.35;
/** What the history may take even if the system prompt and the tools leave less, since no compaction shortens those. */
export const LEAST_HISTORY_SHARE = 0.25;
const MAX_UNDERESTIMATE = 4;

/** How full the model's context is, by an estimate that the provider's own counts correct. */
export class ContextSize {
  /** The provider's count of the last request over the estimate of it. */
  #scale = 1;

  constructor(
    private readonly history: Pick<History, 'tokens' | 'oldRounds'>,
    private readonly budgetTokens: number,
    /** The size of the system prompt and the tools. */
    private readonly fixedTokens: () => number,
  ) {}

  get tokens(): number {
    return this.history.tokens + this.fixedTokens();
  }

  /** The budget, in the estimate's own units. */
  get budget(): number {
    return this.budgetTokens / this.#scale;
  }

  calibrate(estimated: number, counted: number): void {
    this.#scale = Math.min(Math.max(counted / estimated, 1), MAX_UNDERESTIMATE);
  }

  wouldOverflow(newTokens: number): boolean {
    return this.history.tokens + newTokens > this.#room;
  }

  /** What a compaction would summarise. A provider's own limit may be below the budget, so it always frees a share. */
  oldRounds(): OldRounds | undefined {
    return this.history.oldRounds(Math.min(this.#room, this.history.tokens) * KEPT_SHARE);
  }

  get #room(): number {
    return Math.max(this.budget - this.fixedTokens(), this.budget * LEAST_HISTORY_SHARE);
  }
}
