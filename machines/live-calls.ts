import type { EventOf } from '../protocol/events.ts';
import type { OpenCall } from '../protocol/snapshot.ts';
import { callChart, type CallEvent, type Context } from './call.ts';
import { RunningChart, type Start, type Watchers } from './run-chart.ts';

const keyOf = ({ roundId, callId }: OpenCall) => `${roundId} ${callId}`;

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
    for (const context of calls)
      this.#calls.set(keyOf(context), new RunningChart(callChart, { context, value: 'running', collect }, watchers));
  }

  get all(): OpenCall[] {
    return Array.from(this.#calls.values(), ({ context: { roundId, callId } }) => ({ roundId, callId }));
  }

  /** Of the calls that are open, and of those that the present step has ended. */
  get states(): string[] {
    return [...this.ended, ...Array.from(this.#calls.values(), ({ value }) => value)];
  }

  start({ roundId, callId, refusal }: Context): void {
    const context = { roundId, callId, refusal };
    this.#calls.set(keyOf(context), new RunningChart(callChart, { context, collect: this.collect }, this.watchers));
  }

  tell(event: EventOf<'tool-result' | 'script-settled'>): void {
    const { type, roundId, callId } = event;
    if (this.#calls.has(keyOf(event))) this.#send(keyOf(event), event);
    else if (type === 'tool-result') this.collect([{ type: 'call-ended', roundId, callId, outcome: 'dropped' }]);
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
