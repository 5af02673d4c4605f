import type { AgentEvent, EventOf } from '../protocol/events.ts';
import type { OpenCall } from '../protocol/snapshot.ts';
import { callChart, type CallEvent, type Context } from './call.ts';
import { RunningChart, type Start, type Watchers } from './run-chart.ts';

const keyOf = ({ roundId, callId, approval }: OpenCall) => approval ?? `${roundId} ${callId}`;

/** The charts of the calls that have not ended. */
export class LiveCalls {
  /** The last state of each call that the present step has ended. */
  ended: string[] = [];
  readonly #calls = new Map<string, RunningChart<typeof callChart>>();

  constructor(
    calls: OpenCall[],
    private readonly watchers: Watchers,
    private readonly collect: Start['collect'],
  ) {
    for (const { stage: value = 'running', ...context } of calls)
      this.#calls.set(keyOf(context), new RunningChart(callChart, { context, value, collect }, watchers));
  }

  get all(): OpenCall[] {
    return Array.from(this.#calls.values(), ({ value, context: { roundId, callId, approval, expiresAt } }) => {
      const stage = value === 'awaitingApproval' || value === 'approved' ? value : undefined;
      return approval ? { roundId, callId, approval, expiresAt, stage } : { roundId, callId };
    });
  }

  /** An approved call has yet to end. */
  get areUnderWay(): boolean {
    for (const { value, context } of this.#calls.values())
      if (context.approval && value !== 'awaitingApproval') return true;
    return false;
  }

  get nextExpiry(): number {
    let next = Infinity;
    for (const { value, context } of this.#calls.values())
      if (value === 'awaitingApproval') next = Math.min(next, context.expiresAt!);
    return next;
  }

  /** Of the calls that are open, and of those that the present step has ended. */
  get states(): string[] {
    return [...this.ended, ...Array.from(this.#calls.values(), ({ value }) => value)];
  }

  start({ roundId, callId, refusal, approval, expiresAt }: Context): void {
    const context = { roundId, callId, refusal, approval, expiresAt };
    this.#calls.set(keyOf(context), new RunningChart(callChart, { context, collect: this.collect }, this.watchers));
  }

  tell(event: EventOf<'tool-result' | 'script-settled'>): void {
    const { type, roundId, callId } = event;
    if (this.#calls.has(keyOf(event))) this.#send(keyOf(event), event);
    else if (type === 'tool-result') this.collect([{ type: 'call-ended', roundId, callId, outcome: 'dropped' }]);
  }

  /** What an event means for the calls that need approval. None begins to run once the host is stopping. */
  hear(event: AgentEvent, at: number, isStopping: boolean): void {
    if (event.type === 'approval-requested')
      return this.start({ roundId: null, callId: 0, approval: event.approval, expiresAt: event.expiresAt });
    const isLate = event.type === 'deadline' || event.type === 'approval-answered';
    if (isLate || event.type === 'restored') {
      for (const [key, { context }] of this.#calls) {
        if (!isLate) this.#send(key, { type: 'restored' });
        else if ((context.expiresAt ?? Infinity) <= at) this.#send(key, { type: 'expire' });
      }
    }
    const isForOne = event.type === 'approval-answered' || (event.type === 'approval-ready' && !isStopping);
    if (isForOne && this.#calls.has(event.approval)) this.#send(event.approval, event);
  }

  abandon(isOver: (call: OpenCall) => boolean): void {
    for (const [key, { context }] of this.#calls) if (isOver(context)) this.#send(key, { type: 'abandon' });
  }

  #send(key: string, event: CallEvent): void {
    const chart = this.#calls.get(key)!;
    chart.send(event);
    if (!chart.done) return;
    this.#calls.delete(key);
    this.ended.push(chart.value);
  }
}
