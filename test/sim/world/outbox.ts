import type { Clock } from '../../../index.ts';
import type { Observe } from '../observations.ts';
import { split } from '../script.ts';

const RETRY_MS = 1000;
const TAGS = {
  mention: ['chat:mention'],
  chatter: ['chat:ambient'],
  reaction: ['chat:reaction', 'chat:addressed'],
  echo: ['chat:from-self'],
  edit: ['chat:edited'],
  retraction: ['chat:deleted'],
};
const PUSHES = {
  stranger: { origin: { authorId: 'kim' }, tags: ['chat:dm'] },
  reminder: {},
  digest: { coalesce: { key: 'digest', deferred: true } },
  tick: { origin: { source: 'heartbeat', silent: true }, payload: { content: [] } },
};

/** What a server has to tell the host. Like a careful connector, it sends in order, and again until it is answered. */
export class Outbox {
  #queue = [];
  #sending = false;
  #last;
  /** The newest message that can be edited or retracted. */
  #revisable;

  constructor(
    private readonly server: string,
    private readonly clock: Clock,
    private readonly observe: Observe,
    private readonly request: (method: string, params, done) => boolean,
  ) {}

  add(eventId: string, { kind, place: where, long, revisable }): void {
    const tag = `(${eventId})`;
    const content = [{ type: 'text', text: `${tag} ${kind}${long ? ' and so on'.repeat(300) : ''}` }];
    if (kind in PUSHES) {
      const place = kind === 'stranger' ? `${this.server}/author kim` : null;
      const push = { featureSet: 'events', eventId, payload: { content }, ...PUSHES[kind] };
      return this.#enqueue({ tag, kind, place, key: push.coalesce && `${this.server} digest` }, { push });
    }
    const revises = kind === 'edit' || kind === 'retraction';
    if (revises && !this.#revisable) return;
    const { place, messageId } = revises ? this.#revisable : { place: where, messageId: eventId };
    const initial = revisable && (kind === 'mention' || kind === 'chatter');
    if (initial) this.#revisable = { place, messageId };
    const { channelId, threadId } = split(place);
    const coalesce = { key: messageId, initial, retract: kind === 'retraction' };
    const incoming = {
      channelId,
      threadId,
      messageId,
      tags: TAGS[kind],
      content,
      ...((initial || revises) && { eventId, coalesce }),
    };
    this.#enqueue({ tag, kind, place, key: messageId }, { incoming });
  }

  repeat(): void {
    if (this.#last) this.#queue.push(this.#last);
  }

  flush(): void {
    const [first] = this.#queue;
    if (this.#sending || !first) return;
    const firstPush = this.#queue.findIndex(({ push }) => push);
    const batch = first.push ? [first] : this.#queue.slice(0, firstPush < 0 ? undefined : firstPush);
    const [method, params] = first.push
      ? ['push/event', first.push]
      : ['channels/incoming', { messages: batch.map(({ incoming }) => incoming) }];
    this.#sending = this.request(method, structuredClone(params), ({ result }) => {
      this.#sending = false;
      if (!result) return void this.clock.at(this.clock.now() + RETRY_MS, () => this.flush());
      for (const [index, { tag }] of this.#queue.splice(0, batch.length).entries())
        if ((result.results?.[index] ?? result).accepted) this.observe({ type: 'acknowledged', tag });
      this.flush();
    });
  }

  #enqueue(message, wire): void {
    this.observe({ type: 'message', message: { ...message, via: this.server } });
    this.#queue.push((this.#last = { tag: message.tag, ...wire }));
  }
}
