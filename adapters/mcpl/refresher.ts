import type { Cancel, Clock } from '../clock.ts';
import { RateLimit } from './rate-limit.ts';

/** Fetches something again when a server says it has changed: one fetch at a time, and at most five in ten seconds. */
export class Refresher {
  private readonly limit: RateLimit;
  private state: 'idle' | 'fetching' | 'stale' | 'stopped' = 'idle';
  private cancel?: Cancel;

  constructor(
    private readonly clock: Clock,
    private readonly fetch: () => Promise<void>,
  ) {
    this.limit = new RateLimit(clock, 5, 10_000);
  }

  /** Resolves when the fetch that it started is over, or at once if the fetch has to wait. */
  async refresh(): Promise<void> {
    if (this.state === 'fetching') this.state = 'stale';
    if (this.state !== 'idle') return;
    if (!this.limit.take()) return this.refreshAt(this.limit.renewsAt);
    this.cancel?.();
    this.state = 'fetching';
    await this.fetch();
    this.finish();
  }

  refreshAt(time: number): void {
    this.cancel?.();
    if (this.state !== 'stopped') this.cancel = this.clock.at(time, () => void this.refresh());
  }

  stop(): void {
    this.state = 'stopped';
    this.cancel?.();
  }

  private finish(): void {
    if (this.state === 'stopped') return;
    const again = this.state === 'stale';
    this.state = 'idle';
    if (again) void this.refresh();
  }
}
