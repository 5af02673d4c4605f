import type { Clock } from '../../../index.ts';
import type { Observe } from '../observations.ts';
import { channelOf, dmOf, KNOWN, NAMES, split, type Place } from '../script.ts';

const RETRY_MS = 1000;
const TAGS = {
  mention: ['chat:mention'],
  dm: ['chat:dm'],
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
  /** What a thread can hang from, oldest first. */
  readonly #top: { channel: Place; messageId: string }[] = [];

  constructor(
    private readonly server: string,
    private readonly clock: Clock,
    private readonly observe: Observe,
    private readonly request: (method: string, params, done) => boolean,
  ) {}

  add(eventId: string, step): void {
    const { kind, long, revisable } = step;
    const tag = `(${eventId})`;
    const content = [{ type: 'text', text: step.text ?? `${tag} ${kind}${long ? ' and so on'.repeat(300) : ''}` }];
    if (kind in PUSHES) {
      const place = kind === 'stranger' ? `${this.server}/author kim` : null;
      const push = { featureSet: 'events', eventId, payload: { content }, ...PUSHES[kind] };
      const from = place && { person: `${this.server}/kim`, direct: true };
      return this.#enqueue({ tag, kind, place, ...from, key: push.coalesce && `${this.server} digest` }, { push });
    }
    const revises = kind === 'edit' || kind === 'retraction';
    if (revises && !this.#revisable) return;
    const original = revises ? this.#revisable : { ...this.#originOf(step), messageId: eventId };
    const { place, messageId, author, direct } = original;
    const isSpeech = ['mention', 'chatter', 'dm'].includes(kind);
    const initial = revisable && isSpeech;
    if (initial) this.#revisable = original;
    const { channelId, threadId } = split(place);
    if (isSpeech && !threadId) this.posted(place, messageId);
    const coalesce = { key: messageId, initial, retract: kind === 'retraction' };
    const incoming = {
      channelId,
      threadId,
      messageId,
      author: author && { id: author, name: NAMES[author] },
      tags: TAGS[kind],
      content,
      ...((initial || revises) && { eventId, coalesce }),
    };
    const person = author && `${this.server}/${author}`;
    this.#enqueue({ tag, kind, place, person, direct, key: messageId }, { incoming });
  }

  posted(channel: Place, messageId: string): void {
    this.#top.push({ channel, messageId });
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

  #originOf({ kind, place, author = KNOWN, under }) {
    if (kind === 'dm') return { place: dmOf(`${this.server}/${author}`), author, direct: true };
    const top = this.#top.filter(({ channel }) => channel === channelOf(place));
    const parent = under === undefined ? undefined : (top.at(-1 - under) ?? top[0]);
    return {
      place: parent ? `${parent.channel}~${parent.messageId}` : place,
      author: kind === 'echo' ? undefined : author,
    };
  }

  #enqueue(message, wire): void {
    this.observe({ type: 'message', message: { ...message, via: this.server } });
    this.#queue.push((this.#last = { tag: message.tag, ...wire }));
  }
}
