import type { Clock } from '../clock.ts';

/** Allows `count` uses in each window of `windowMs`. */
export class RateLimit {
  /** When the present window ends. */
  renewsAt = -Infinity;
  private left = 0;

  constructor(
    private readonly clock: Clock,
    private readonly count: number,
    private readonly windowMs: number,
  ) {}

  take(): boolean {
    const now = this.clock.now();
    if (now >= this.renewsAt) {
      this.renewsAt = now + this.windowMs;
      this.left = this.count;
    }
    return this.left-- > 0;
  }
}
