import { setImmediate } from 'node:timers';
import { monotonic, within, type Clock } from '../../adapters/clock.ts';
import { Connector } from '../../adapters/mcpl/connector.ts';
import type { ConnectorHost, ServerSettings } from '../../adapters/mcpl/contract.ts';
import { dialBuiltIn } from '../../connectors/built-in.ts';
import { classifyReceipt } from '../../machines/rules/classify-receipt.ts';
import { isDm } from '../../machines/rules/targets.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Admission, Capability, ChannelDescriptor, IncomingMessage, PushEvent } from '../../protocol/mcpl.ts';
import type { Json, ListedTool } from '../../protocol/messages.ts';
import type { ServerStatus } from '../../protocol/operator.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { HostTrace } from '../../protocol/traces.ts';
import { cursors } from '../../store/tables/cursors.ts';
import { servers } from '../../store/tables/servers.ts';
import { Spending } from '../agent/spending.ts';
import { Access } from './admission/access.ts';
import { admit } from './admission/admit.ts';
import type { AdmissionPorts } from './admission/ports.ts';
import { Channels, type ChannelChange } from './channels.ts';
import { OpenChannels, type Opened } from './open-channels.ts';
import { OwedCompletes } from './owed-completes.ts';
import { withoutNames } from './without-names.ts';

/** How long after a server was lost a publish still waits for it. */
const AWAY_MS = 30_000;
/** How long the first turns wait for a server's first handshake, so that they are offered its tools. */
const WARM_UP_MS = 5000;

interface Remembered {
  grant: readonly Capability[];
  tools: ListedTool[];
}

export interface ServerPorts extends AdmissionPorts {
  /** False when a command has opened a stopped store. */
  attended: boolean;
  trace(trace: HostTrace): void;
  /** Its grant or its tools have changed. */
  offerChanged(): void;
  channelsChanged(channels: Channels): void;
}

/** The servers that one agent uses. */
export interface ServerSet {
  readonly servers: readonly Server[];
  server(id: string): Server | undefined;
}

/** One configured server as the host knows it. What it last offered outlives its connection, so prompts stay the same. */
export class Server implements ConnectorHost {
  readonly connector: Connector;
  readonly access: Access;
  readonly channels: Channels;
  readonly openChannels: OpenChannels;
  readonly owed: OwedCompletes;
  /** Who has been erased since the start. The connector still has their names in memory, and would store them again. */
  readonly erased = new Set<string>();
  /** Pending for as long as a turn should wait for the first handshake. */
  warmingUp: Promise<unknown> | undefined;
  /** Resolves at its first registration of channels. */
  readonly hasRegistered: Promise<void>;

  readonly #clock: Clock;
  #registered!: () => void;
  #remembered: Remembered = { grant: [], tools: [] };
  #started: Promise<void> | undefined;
  #connected = false;
  #lostAt: number;
  #reason: string | undefined;
  readonly #watchers = new Set<() => void>();

  constructor(
    readonly id: string,
    public settings: ServerSettings,
    private readonly ports: ServerPorts,
  ) {
    const { store, recipients } = ports;
    this.#clock = monotonic(ports.clock);
    this.access = new Access(
      id,
      settings,
      ports,
      (place, text) => this.say(place, text),
      (channelId) => isDm(this.channels.get(channelId)),
    );
    this.connector = new Connector(id, this.#withDial(), this, this.#clock);
    this.channels = new Channels(id, store, settings.legacyPublish);
    this.openChannels = new OpenChannels({
      store,
      channels: this.channels,
      connector: this.connector,
      canClose: () => this.grant.includes('channels.lifecycle'),
      listeners: () => recipients.listening(id),
      diagnostic: (text) => this.diagnostic(text),
    });
    this.owed = new OwedCompletes(this.connector, store);
    this.#lostAt = this.#clock.now();
    this.hasRegistered = new Promise((resolve) => (this.#registered = resolve));
  }

  get grant(): readonly Capability[] {
    return this.#remembered.grant;
  }

  get tools(): readonly ListedTool[] {
    return this.#remembered.tools;
  }

  async load(): Promise<void> {
    this.#remembered = this.ports.store.get(servers.key(this.id)) ?? this.#remembered;
    // Each of these rows concerns one channel, and a connector registers its channels again.
    const onDamage = (error: unknown) => this.ports.trace({ type: 'host:error', reason: messageOf(error) });
    await Promise.all([this.channels.load(onDamage), this.owed.load(onDamage)]);
  }

  /** Resolves when the first attempt has succeeded or failed. */
  start(): Promise<void> {
    if (!this.#started) {
      this.#started = this.connector.start();
      this.warmingUp = within(this.#clock, WARM_UP_MS, this.#started).finally(() => (this.warmingUp = undefined));
    }
    return this.#started;
  }

  /** Takes who may talk from these settings, which needs no new connection. */
  setAccess({ access, allowFrom }: ServerSettings): void {
    this.settings = { ...this.settings, access, allowFrom };
    this.access.configure(this.settings);
  }

  /** To the agents this is a lost connection, so what is queued waits for the next. Resolves as `start` does. */
  reconnectWith(settings: ServerSettings): Promise<void> {
    this.settings = settings;
    this.channels.legacyPublish = settings.legacyPublish;
    this.ports.offerChanged();
    return this.connector.reconnectWith(this.#withDial());
  }

  /** The store works again, but may lack the last things that were written to it. */
  async recovered(): Promise<void> {
    this.channels.saveAll();
    this.#remember({});
    await this.owed.load();
    this.owed.send();
    void this.openChannels.reopen();
  }

  async close(): Promise<void> {
    await this.connector.close();
    this.channels.disconnected();
    this.#changed();
  }

  status(): ServerStatus {
    const { id, grant, tools, channels, connector } = this;
    return {
      id,
      state: this.#started ? connector.state : 'closed',
      grant: [...grant],
      channels: channels.size,
      tools: tools.length,
      reason: this.#reason,
    };
  }

  /**
   * Calls `done` once this connection has registered the channel or shown it to be gone, or with `false` when the server
   * has been away too long. Returns a function that cancels the wait.
   */
  awaitChannel(channelId: string, done: (back: boolean) => void): () => void {
    const cancel = () => {
      cancelTimer?.();
      this.#watchers.delete(check);
    };
    const finish = (back: boolean) => {
      cancel();
      done(back);
    };
    const check = () => {
      if (this.channels.isLive(channelId) || !this.channels.get(channelId)) finish(true);
      else if (this.connector.state === 'closed') finish(false);
    };
    // A command on a stopped store has not tried to connect, so what is queued must stay queued for the next start.
    const tried = this.ports.attended || this.#started;
    const cancelTimer = tried ? this.#clock.at(this.#lostAt + AWAY_MS, () => finish(false)) : undefined;
    this.#watchers.add(check);
    check();
    return cancel;
  }

  connected(grant: readonly Capability[]): void {
    this.#connected = true;
    this.#reason = undefined;
    this.#remember({ grant });
    this.ports.trace({ type: 'mcpl:server-connected', serverId: this.id, grant: [...grant] });
    this.owed.send();
  }

  regranted(grant: readonly Capability[]): void {
    this.#remember({ grant });
  }

  toolsListed(tools: ListedTool[]): void {
    this.#remember({ tools });
  }

  disconnected(reason: string): void {
    if (this.#connected) this.#lostAt = this.#clock.now();
    if (this.#connected || reason !== this.#reason)
      this.ports.trace({ type: 'mcpl:server-disconnected', serverId: this.id, reason });
    this.#connected = false;
    this.#reason = reason;
    this.channels.disconnected();
    this.openChannels.forget();
  }

  /** Taken even while stopping or while the store is down: a connector registers once, and queued speech needs it. */
  async channelsChanged(change: ChannelChange): Promise<Map<string, string>> {
    const refused = this.channels.change(change);
    this.openChannels.forget(change.removed);
    this.#registered();
    this.#changed();
    this.ports.channelsChanged(this.channels);
    await this.ports.store.committed().catch(() => undefined);
    // Some connectors serve one request at a time, so the answer to this one must leave before any `channels/open`.
    setImmediate(() => void this.openChannels.reopen(change.upserted.map(({ id }) => id)));
    return refused;
  }

  /** A channel's earlier messages, less what strangers have written. A closed channel is closed again afterwards. */
  async history(channelId: string, limit: number, beforeMessageId?: string): Promise<Opened> {
    const { openChannels, access } = this;
    const opened = await openChannels.open(channelId, limit, beforeMessageId);
    if ('problem' in opened) return opened;
    if (!openChannels.isWanted(channelId)) await openChannels.close(channelId);
    return { history: access.readable(channelId, opened.history) };
  }

  descriptors(): ChannelDescriptor[] {
    return [...this.channels.all()];
  }

  get listens(): boolean {
    return this.ports.attended;
  }

  async cursor(): Promise<Json | undefined> {
    await this.ports.store.committed();
    return this.ports.store.get(cursors.key(this.id));
  }

  async saveCursor(cursor: Json): Promise<void> {
    this.ports.assertAccepting();
    this.ports.store.put(cursors.key(this.id), withoutNames(cursor, this.erased));
    await this.ports.store.committed();
  }

  async admit(items: (IncomingMessage | PushEvent)[]): Promise<Admission[]> {
    const admissions = admit(this.ports, this, items);
    await this.ports.store.committed();
    return admissions;
  }

  model(): ReturnType<ConnectorHost['model']> {
    const { recipients, store, clock, attended } = this.ports;
    const [definition] = recipients.listening(this.id);
    if (!definition || !attended) return undefined;
    const { name, model, settings } = definition;
    const metered = new Spending(store, clock, name, settings.limits).meter(model);
    return { model: metered, contextWindow: settings.contextBudgetTokens };
  }

  diagnostic(text: string): void {
    this.ports.trace({ type: 'mcpl:server-diagnostic', serverId: this.id, text });
  }

  /** Posts a fixed line of the host's, which is no agent's speech. Resolves to false if it failed, and is worth another try. */
  async say(place: Conversation, text: string): Promise<boolean> {
    const { connector, channels, openChannels } = this;
    if (channels.unroutable(place) || !connector.can('channels.publish')) return true;
    // The message is acknowledged first, since some connectors serve one request at a time.
    await new Promise(setImmediate);
    if ('problem' in (await openChannels.open(place.channelId))) return false;
    const params = channels.publishParams(place, this.id, text);
    const answer = await connector.request('channels/publish', params);
    if (answer.kind !== 'result') return answer.kind !== 'unsent';
    return classifyReceipt(answer.result, params.threadId, connector.hide).outcome !== 'failed';
  }

  #withDial(): ServerSettings {
    const { settings } = this;
    return { ...settings, connect: settings.connect ?? dialBuiltIn(settings, this.#clock, this.access) };
  }

  #changed(): void {
    for (const check of [...this.#watchers]) check();
  }

  #remember(change: Partial<Remembered>): void {
    const next = { ...this.#remembered, ...change };
    if (JSON.stringify(next) !== JSON.stringify(this.#remembered)) this.ports.offerChanged();
    this.#remembered = next;
    this.ports.store.put(servers.key(this.id), next);
  }
}
