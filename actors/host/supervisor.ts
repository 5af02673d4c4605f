import { inline } from '../../protocol/conversation.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Finding } from '../../protocol/operator.ts';

const MAX_FAULTS = 3;
/** Faults further apart than this are taken to have different causes. */
const FORGIVEN_MS = 3_600_000;

/** Counts each agent's faults, and sets aside one that keeps having them. A new host begins with no count. */
export class Supervisor {
  readonly #faults = new Map<string, { count: number; at: number; cause: string }>();

  /** Returns whether the agent may be restarted. */
  count(agent: string, error: unknown, now: number): boolean {
    const last = this.#faults.get(agent);
    const count = last && now - last.at < FORGIVEN_MS ? last.count + 1 : 1;
    this.#faults.set(agent, { count, at: now, cause: inline(messageOf(error), 300) });
    return count < MAX_FAULTS;
  }

  hadFault(agent: string): boolean {
    return this.#faults.has(agent);
  }

  isSetAside(agent: string): boolean {
    return (this.#faults.get(agent)?.count ?? 0) >= MAX_FAULTS;
  }

  get setAside(): string[] {
    return [...this.#faults.keys()].filter((agent) => this.isSetAside(agent));
  }

  forgive(agent: string): void {
    this.#faults.delete(agent);
  }

  finding(agent: string): Finding {
    const { count, cause } = this.#faults.get(agent) ?? {};
    const state = this.isSetAside(agent) ? `is set aside after ${count} faults` : 'is restarting after a fault';
    return {
      problem: `${inline(agent, 300)} ${state}, and its messages are kept for it. The last fault: ${cause}`,
      fix: 'Once the cause is gone, nudge it, or restart the host.',
    };
  }
}
