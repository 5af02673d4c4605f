import { on, EventEmitter } from 'node:events';
import { ReplaySubject, type Observable } from 'rxjs';
import type { StreamEvent } from '../../../protocol/ask.ts';
import type { Listen } from '../../agent/askers.ts';
import type { Outlets } from '../../outlets.ts';

/** One request's events. Each reader gets them all, from the first, and none makes the request again. */
export type AnswerStream<Answer = string> = Observable<StreamEvent<Answer>> & AsyncIterable<StreamEvent<Answer>>;

export function streamAnswer<Answer>(
  outlets: Outlets,
  withTokens: boolean,
  answer: (listen: Listen) => Promise<Answer>,
): AnswerStream<Answer> {
  const events = new ReplaySubject<StreamEvent<Answer>>();
  /** Tokens have gone out that no `text` or `discard` has followed. */
  let isUnsettled = false;
  const listen: Listen = (event) => {
    if (event.type === 'tokens' ? !withTokens : event.type === 'discard' && !isUnsettled) return;
    if (event.type === 'tokens' || event.type === 'text' || event.type === 'discard')
      isUnsettled = event.type === 'tokens';
    events.next(event);
  };
  answer(listen)
    .finally(() => listen({ type: 'discard' }))
    .then(
      (answer) => {
        events.next({ type: 'end', answer });
        events.complete();
      },
      (error: unknown) => events.error(error),
    );

  async function* iterate(): AsyncGenerator<StreamEvent<Answer>> {
    const emitter = new EventEmitter();
    const queued = on(emitter, 'event', { close: ['close'] });
    const subscription = events.subscribe({
      next: (event) => emitter.emit('event', event),
      error: (error: unknown) => emitter.emit('error', error),
      complete: () => emitter.emit('close'),
    });
    try {
      for await (const [event] of queued) yield event as StreamEvent<Answer>;
    } finally {
      subscription.unsubscribe();
    }
  }
  return Object.assign(outlets.guarded(events), { [Symbol.asyncIterator]: iterate });
}
