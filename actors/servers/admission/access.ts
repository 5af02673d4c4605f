import { isSpeech } from '../../../machines/rules/tags.ts';
import type { ServerConfig } from '../../../protocol/config.ts';
import { inline, type Conversation } from '../../../protocol/conversation.ts';
import { Refused } from '../../../protocol/errors.ts';
import type { CoalesceResult, IncomingMessage, PushEvent } from '../../../protocol/mcpl.ts';
import type { Stranger } from '../../../protocol/operator.ts';
import { allowCommand, personOf } from '../../../protocol/person.ts';
import type { Arrived } from '../../../protocol/records.ts';
import type { HostTrace } from '../../../protocol/traces.ts';
import { allowed, direct, kept, strangers, type StrangerRow } from '../../../store/tables/access.ts';
import { inheritFrom, takeIn } from './coalesce.ts';
import { Intake, MAX_INTAKE_CHARS, sizeOf } from './intake.ts';
import type { AdmissionPorts } from './ports.ts';

const MAX_STRANGERS = 100;
const MAX_KEPT = 10;
const DAY_MS = 86_400_000;

interface Ports extends AdmissionPorts {
  trace(trace: HostTrace): void;
}

const howToBeLetIn = (person: string) =>
  `I can answer only people who have been let in, and have kept your message until then. Ask whoever runs me to run: ${allowCommand(person)}`;

/** Who may send direct messages on one server. What a stranger writes is kept from every agent until they are let in. */
export class Access {
  readonly #watchers = new Set<() => void>();
  /** Whom a built-in connector has vouched for. It does so again before each message, so this is not stored. */
  readonly #members = new Set<string>();

  constructor(
    private readonly serverId: string,
    private settings: Pick<ServerConfig, 'access' | 'allowFrom'>,
    private readonly ports: Ports,
    /** Resolves to false if it is certain that nothing was posted. */
    private readonly say: (place: Conversation, text: string) => Promise<boolean>,
    private readonly isRegisteredDirect: (channelId: string) => boolean,
  ) {}

  get strangers(): Stranger[] {
    return this.#list.map(({ id, name, kept, at }) => ({
      person: personOf(this.serverId, id),
      name,
      messages: kept.length,
      lastAt: at,
    }));
  }

  async known(): Promise<string[]> {
    const rows = await this.ports.store.page(allowed.range(this.serverId), Infinity);
    const ids = new Set([...this.settings.allowFrom, ...rows.map(([[, id]]) => id)]);
    return Array.from(ids, (id) => personOf(this.serverId, id));
  }

  /** Whether one of these people or groups may talk to the agents. */
  knows(...ids: (string | undefined)[]): boolean {
    const { access, allowFrom } = this.settings;
    const isKnown = (id = '') => allowFrom.includes(id) || this.#members.has(id) || this.#isAllowed(id);
    return access === 'open' || ids.some(isKnown);
  }

  /** A channel in which nothing has been heard yet is judged by how it was registered, or by its `history`. */
  isDirect(channelId: string, history: IncomingMessage[] = []): boolean {
    return (
      this.ports.store.get(direct.key(this.serverId, channelId)) !== undefined ||
      this.isRegisteredDirect(channelId) ||
      history.some(({ tags }) => tags.includes('chat:dm'))
    );
  }

  /** A channel's earlier messages, less what strangers have written in private. */
  readable(channelId: string, history: IncomingMessage[]): IncomingMessage[] {
    const isDirect = this.isDirect(channelId, history);
    return history.filter(
      ({ tags, author }) => !isDirect || tags.includes('chat:from-self') || this.knows(author?.id, channelId),
    );
  }

  /** Also notes which channels are direct, and with whom. */
  isFromStranger(arrived: Arrived): boolean {
    const { store } = this.ports;
    const { conversation, sender, conversational } = arrived.facts;
    const channelId = conversation?.channelId;
    const key = channelId === undefined ? undefined : direct.key(this.serverId, channelId);
    const partners = key && store.get(key);
    if (!partners && !arrived.tags.includes('chat:dm')) return false;
    const id = this.#senderOf(arrived);
    const added = conversational && id !== channelId && !partners?.includes(id) ? [id] : [];
    if (key && (!partners || (added.length > 0 && partners.length < 2)))
      store.put(key, [...(partners ?? []), ...added]);
    return sender !== 'self' && !this.knows(id, channelId);
  }

  keep(inbound: IncomingMessage | PushEvent, arrived: Arrived): CoalesceResult | undefined {
    const { store } = this.ports;
    const { conversation, conversational, sender } = arrived.facts;
    const { key, retract, deferred } = inbound.coalesce ?? {};
    const channelId = conversation?.channelId ?? '';
    const stranger = this.#find(this.#senderOf(arrived));
    const earlier = stranger.kept.filter((row) => key !== undefined && row.key === key && row.channelId === channelId);
    const isMessage = conversational || (conversation === null && !retract && isSpeech(arrived.tags));
    let rows = stranger.kept;
    if (retract) rows = rows.filter((row) => !earlier.includes(row));
    else if (earlier[0] && !deferred) {
      const row = kept.key(earlier.at(-1)!.serial);
      const prior = store.need(row);
      store.put(row, { inbound: prior.inbound, arrived: inheritFrom(arrived, prior.arrived) });
    } else if (isMessage || (rows.length > 0 && rows.length < MAX_KEPT)) {
      // A reaction or a bare edit means nothing alone, and must not push a message out.
      const serial = store.nextId();
      store.put(kept.key(serial), { inbound: { ...inbound, body: null, content: [] }, arrived });
      rows = [...rows, { serial, channelId, key }].slice(-MAX_KEPT);
    }
    for (const row of stranger.kept) if (!rows.includes(row)) store.delete(kept.key(row.serial));

    const next = { ...stranger, name: arrived.author ? inline(arrived.author, 80) : stranger.name, kept: rows };
    if (!isMessage) this.#list = this.#list.map((other) => (other.id === next.id ? next : other));
    else this.#heardFrom(next, sender === 'person' ? conversation : null);
    return key === undefined ? undefined : { outcome: retract ? 'retracted' : earlier[0] ? 'replaced' : 'first' };
  }

  /** A built-in connector has left a stranger's invitation unanswered. That does not use up their line for the day. */
  invited(id: string): void {
    if (this.ports.store.failure) return;
    const at = this.ports.clock.now();
    if (this.#list.some((other) => other.id === id && at - other.at < DAY_MS)) return;
    const stranger = { ...this.#find(id), at };
    this.#saveAsNewest(stranger);
    this.#report(stranger, 'invitation');
  }

  /** Only a built-in connector is given this object, and no message on the wire leads here. */
  vouch(id: string, isMember: boolean): void {
    if (!isMember) return void this.#members.delete(id);
    this.#members.add(id);
    if (!this.ports.store.failure && this.#list.some((stranger) => stranger.id === id)) this.release();
  }

  /** Calls `changed` whenever someone has been let in or shut out, until `signal` aborts. */
  watch(changed: () => void, signal: AbortSignal): void {
    this.#watchers.add(changed);
    signal.addEventListener('abort', () => this.#watchers.delete(changed));
  }

  /** The caller must `release` whom these settings let in. */
  configure(settings: Pick<ServerConfig, 'access' | 'allowFrom'>): void {
    this.settings = settings;
    this.#tellWatchers();
  }

  /** Returns how many messages it has released. */
  allow(id: string): number {
    this.ports.store.put(allowed.key(this.serverId, id), true);
    this.#tellWatchers();
    return this.release();
  }

  disallow(id: string): void {
    const { serverId, settings, ports } = this;
    const who = inline(personOf(serverId, id), 300);
    if (settings.allowFrom.includes(id))
      throw new Refused(`${who} is in mcpServers.${serverId}.allowFrom. Take it out there.`);
    if (settings.access === 'open') throw new Refused(`Anyone may talk on ${serverId}, since its "access" is "open".`);
    if (this.#members.has(id) && !this.#isAllowed(id))
      throw new Refused(`${who} is a member of the workspace, and so is known without being allowed.`);
    if (!this.knows(id)) throw new Refused(`${who} has not been allowed.`);
    ports.store.delete(allowed.key(serverId, id));
    this.#tellWatchers();
  }

  /**
   * Admits what was kept of those who are known by now, and returns how many messages that is. What is too much for
   * one commit follows in the next. One person's messages stay together, up to twice that size.
   */
  release(): number {
    const { ports, serverId } = this;
    const listeners = ports.recipients.available(ports.recipients.listening(serverId));
    const known = this.#list.filter(({ id, kept }) => this.knows(id, ...kept.map(({ channelId }) => channelId)));
    if (listeners.length === 0 || known.length === 0) return 0;
    const intake = new Intake(ports);
    const left = new Map<string, StrangerRow['kept']>();
    let chars = 0;
    for (const { id, kept: rows } of known) {
      const room = chars < MAX_INTAKE_CHARS ? 2 * MAX_INTAKE_CHARS : 0;
      let taken = 0;
      for (; taken < rows.length && chars < room; taken++) {
        const { serial, channelId } = rows[taken]!;
        const { inbound, arrived } = ports.store.need(kept.key(serial));
        ports.store.delete(kept.key(serial));
        chars += sizeOf(arrived);
        if (this.knows(id, channelId)) takeIn(ports, intake, listeners, inbound, arrived);
      }
      left.set(id, rows.slice(taken));
    }
    this.#list = this.#list.flatMap((stranger) => {
      const rows = left.get(stranger.id);
      return !rows ? stranger : rows.length > 0 ? { ...stranger, kept: rows } : [];
    });
    intake.tellAgents();
    if ([...left.values()].some((rows) => rows.length > 0)) ports.store.after(() => this.releaseMore());
    return known.flatMap(({ id, kept }) => kept.filter(({ channelId }) => this.knows(id, channelId))).length;
  }

  /** As `release`, but a host that takes no input now leaves it to its next start. */
  releaseMore(): void {
    try {
      this.ports.assertAccepting();
      this.release();
    } catch (error) {
      if (!(error instanceof Refused) && error !== this.ports.store.failure) throw error;
    }
  }

  #tellWatchers(): void {
    this.ports.store.after(() => this.#watchers.forEach((changed) => changed()));
  }

  #isAllowed(id: string): boolean {
    return Boolean(this.ports.store.get(allowed.key(this.serverId, id)));
  }

  get #list(): StrangerRow[] {
    return this.ports.store.get(strangers.key(this.serverId)) ?? [];
  }

  set #list(list: StrangerRow[]) {
    this.ports.store.put(strangers.key(this.serverId), list);
  }

  /** What names no author, as a deletion or a reminder may not, is from a direct chat's only partner, or else its channel. */
  #senderOf({ facts: { person, conversation } }: Arrived): string {
    const named = person?.slice(this.serverId.length + 1);
    if (named || !conversation) return named || 'unnamed';
    const [partner, another] = this.ports.store.get(direct.key(this.serverId, conversation.channelId)) ?? [];
    return partner !== undefined && another === undefined ? partner : conversation.channelId;
  }

  #find(id: string): StrangerRow {
    return this.#list.find((other) => other.id === id) ?? { id, name: null, at: 0, toldAt: null, kept: [] };
  }

  /** Once a day, a stranger's message is reported, and they are told in `place` how to be let in. */
  #heardFrom(stranger: StrangerRow, place: Conversation | null): void {
    const { store, clock } = this.ports;
    const { id, toldAt } = stranger;
    const at = clock.now();
    const isNews = toldAt === null || at - toldAt >= DAY_MS;
    this.#saveAsNewest({ ...stranger, at, toldAt: isNews ? at : toldAt });
    if (!isNews) return;
    this.#report(stranger, 'message');
    if (place) store.after(() => void this.#tell(id, place));
  }

  #saveAsNewest(stranger: StrangerRow): void {
    const list = [...this.#list.filter((other) => other.id !== stranger.id), stranger];
    const dropped = list.length > MAX_STRANGERS ? list.shift()!.kept : [];
    for (const { serial } of dropped) this.ports.store.delete(kept.key(serial));
    this.#list = list;
  }

  #report({ id, name }: StrangerRow, by: 'message' | 'invitation'): void {
    const { serverId, ports } = this;
    ports.store.after(() =>
      ports.trace({ type: 'access:requested', serverId, person: personOf(serverId, id), name, by }),
    );
  }

  /** A line that surely was not posted is tried again at their next message. */
  async #tell(id: string, place: Conversation): Promise<void> {
    if ((await this.say(place, howToBeLetIn(personOf(this.serverId, id)))) || this.ports.store.failure) return;
    this.#list = this.#list.map((other) => (other.id === id ? { ...other, toldAt: null } : other));
  }
}
