/** No model in use has a smaller window, so a request below this was refused for something else. */
const LEAST_WINDOW = 3000;
const MARGIN = 0.85;

/** How many tokens one model takes: the budget, until its provider shows that it takes fewer. All forks share it. */
export class Window {
  #tokens: number;
  #largestTaken = 0;
  #isSuspected = false;
  /** The provider has been seen to drop messages without an error. */
  cutsSilently = false;

  constructor(
    private readonly budget: number,
    /** The large vendors answer an overflow with an error, and count their tokens in ways of their own. */
    readonly mayCutSilently: boolean,
  ) {
    this.#tokens = budget;
  }

  get tokens(): number {
    return this.#tokens;
  }

  get isBelowBudget(): boolean {
    return this.#tokens < this.budget;
  }

  took(tokens: number): void {
    this.#largestTaken = Math.max(this.#largestTaken, tokens);
  }

  overflowedAt(tokens: number): void {
    if (tokens >= LEAST_WINDOW) this.#tokens = Math.min(this.#tokens, Math.floor(tokens * MARGIN));
  }

  /** A compaction cured a request that was rejected in unknown words. Once, that may have been one bad old message. */
  seemedToOverflowAt(tokens: number): void {
    if (tokens <= this.#largestTaken) return;
    if (this.#isSuspected) this.overflowedAt(tokens);
    this.#isSuspected = true;
  }
}
