import { z } from 'zod';
import type { Tool } from '../actors/tools/tool.ts';
import type { MakeInterpreter } from '../adapters/python/interpreter.ts';
import {
  placeName,
  type Incident,
  type IncidentEvent,
  type IncidentEventWith,
  type IncidentMessage,
} from '../protocol/incident.ts';
import { asOffered, BUILT_IN_NAMES } from '../protocol/tool-names.ts';
import { Conditions } from './conditions.ts';
import { Room } from './room.ts';
import { call, httpError, refusal, stalled, truncated, type Reply } from './rounds.ts';
import type { VirtualClock } from './virtual-clock.ts';

const STATUS = { transient: 503, busy: 429, 'too-long': 400, rejected: 400, fatal: 401 };
/** How much longer than in the recording an answer waits for its place, when other settings have asked for it early. */
const SLACK_MS = 2000;

/** Stands in for the model, the servers, the tools and Python. Each gives its recorded answers in order. */
export class Cast {
  readonly #unused: Set<IncidentEvent>;
  readonly #due = new Set<IncidentEvent>();
  readonly #conditions = new Conditions();
  readonly #called: string[];

  constructor(
    private readonly incident: Incident,
    private readonly clock: VirtualClock,
  ) {
    this.#unused = new Set(incident.events);
    const calls = incident.events.flatMap((each) =>
      'round' in each ? each.round : 'tool' in each ? (each.made ?? []) : [],
    );
    const names = [
      ...calls.flatMap((part) => (typeof part === 'string' || part.flaw === 'unknown-tool' ? [] : [part.call])),
      // Last, since a result has the name as its server spells it.
      ...incident.events.flatMap((each) => ('tool' in each ? [each.tool] : [])),
    ];
    this.#called = [...new Map(names.map((name) => [asOffered(name), name])).values()];
  }

  get hasRoundsLeft(): boolean {
    return [...this.#unused].some((event) => 'round' in event);
  }

  /** Answers are held until now, so that a message which came during a round or a call does so again. */
  reach(event: IncidentEvent): void {
    this.#due.add(event);
    this.#conditions.changed();
  }

  /** `drafts` are the ids of the drafts that have been held so far. */
  async round(drafts: () => string[]): Promise<Reply> {
    const event = this.#take('round');
    if (!event) return [];
    const { round, ending, retryAfterMs } = event;
    // Whatever interrupted it is the next event.
    if (ending === 'stalled') return stalled();
    await this.#held(event);
    const played = (id: unknown) => drafts()[this.incident.drafts?.indexOf(id as string) ?? -1] ?? id;
    const blocks = round.map((part) => {
      if (typeof part === 'string') return part;
      if (part.flaw === 'invalid') return call(part.call, 'not JSON');
      const { draftIds } = part.input;
      return call(part.call, { ...part.input, ...(Array.isArray(draftIds) && { draftIds: draftIds.map(played) }) });
    });
    if (!ending) return blocks;
    if (ending === 'refusal' || ending === 'truncated') return { refusal, truncated }[ending](...blocks);
    const message = ending === 'too-long' ? 'prompt is too long' : undefined;
    return httpError(STATUS[ending], { message, retryAfter: retryAfterMs && retryAfterMs / 1000 });
  }

  /** Every tool that was called, and is neither built in nor a server's. */
  ownTools(): Tool[] {
    const isOwn = (name: string) => /^(?!.*--)[A-Za-z][\w-]{0,63}$/.test(name) && !BUILT_IN_NAMES.includes(name);
    return this.#called
      .filter(isOwn)
      .map((name) => ({ name, description: name, input: z.looseObject({}), run: () => this.#result(name) }));
  }

  room(serverId: string): Room {
    const prefix = asOffered(`${serverId}--`);
    const tools = this.#called
      .filter((name) => asOffered(name).startsWith(prefix))
      .map((name) => name.slice(prefix.length))
      .map((name) => [name, () => this.#result(`${serverId}--${name}`)] as const);
    const room = new Room({
      clock: this.clock,
      channels: this.incident.channels
        .filter(({ server }) => server === serverId)
        .map(({ server, direction = 'bidirectional', ...channel }) => ({ direction, ...channel })),
      tools: { send_message: null, ...Object.fromEntries(tools) },
    });
    room.on('channels/publish', ({ channelId, threadId }, usual) => {
      const to = placeName({ serverId, channelId: channelId as string, threadId: threadId as string | null });
      const { receipt = 'delivered', retryAfterMs } = this.#take('receipt', (event) => event.to === to) ?? {};
      if (receipt === 'delivered') return usual();
      return receipt === 'refused' ? { delivered: false, retryAfterMs } : {};
    });
    return room;
  }

  /** A recorded script is never run. The calls that it made are made again. */
  readonly interpreter: MakeInterpreter = () => ({
    alive: true,
    close: () => Promise.resolve(),
    run: async (script) => {
      const event = this.#take('result', ({ tool }) => tool === 'code_execution');
      for (const { call, input } of event?.made ?? []) if (!script.signal.aborted) await script.call(call, input);
      if (event) await this.#held(event);
      const { result = '', failed } = event ?? {};
      return { status: failed ? 'error' : 'ok', exitCode: failed ? 1 : 0, stdout: result, stderr: '' };
    },
  });

  async #result(name: string) {
    const event = this.#take('result', ({ tool }) => asOffered(tool) === asOffered(name));
    if (event) await this.#held(event);
    return { content: [{ type: 'text', text: event?.result ?? 'Done.' }], isError: event?.failed === true };
  }

  #take<Key extends string>(key: Key, picks: (event: IncidentEventWith<Key>) => boolean = () => true) {
    const event = [...this.#unused].find(
      (each): each is IncidentEventWith<Key> => key in each && picks(each as IncidentEventWith<Key>),
    );
    if (event) this.#unused.delete(event);
    return event;
  }

  async #held(event: IncidentEventWith<'round'> | IncidentEventWith<'result'>): Promise<void> {
    const cancel = this.clock.at(this.clock.now() + (event.tookMs ?? 0) + SLACK_MS, () => this.reach(event));
    await this.#conditions.until(() => this.#due.has(event));
    cancel();
  }
}

/** Sends messages that came together, and throws if the host refuses one. */
export async function sendTo(room: Room, messages: IncidentMessage[]): Promise<void> {
  const isRegistered = ({ channel }: IncidentMessage) => room.channels.some(({ id }) => id === channel);
  const isPush = (message: IncidentMessage) => message.push !== undefined || !isRegistered(message);
  const incoming = messages
    .filter((message) => !isPush(message))
    .map(({ channel, text, id, thread, author = { id: '', name: '' }, tags }) => ({
      ...room.message(channel!, text, { messageId: id, thread, author, tags }),
      // A host drops a message whose id it has seen, unless it is a new event.
      ...(tags.includes('chat:edited') && { eventId: `edit-${room.transcript.length}-${id}` }),
    }));
  const answers = incoming.length > 0 ? await room.batch(...incoming) : [];
  for (const message of messages.filter(isPush)) {
    const { channel, thread: threadId, id: messageId, author, tags, text, push } = message;
    const place = { [isRegistered(message) ? 'mcplChannelId' : 'channelId']: channel, threadId };
    const origin = { ...place, messageId, authorId: author?.id, authorName: author?.name };
    answers.push(await (push === 'tick' ? room.heartbeat({ silent: true }) : room.push(text, { origin, tags })));
  }
  const refused = answers.find(({ accepted }) => !accepted);
  if (refused) throw new Error(`With this config the host refuses a message of the incident: ${refused.reason}`);
}
