import { readBackscroll, type Connector } from '../../adapters/mcpl/connector.ts';
import { familyOf, type AgentKind } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import type { IncomingMessage } from '../../protocol/mcpl.ts';
import type { Store } from '../../store/store.ts';
import { choices } from '../../store/tables/choices.ts';
import type { Channels } from './channels.ts';

interface Ports {
  store: Store;
  channels: Channels;
  connector: Connector;
  /** Whether the server's channels can be closed at all. */
  canClose(): boolean;
  /** The agents that use the server. */
  listeners(): readonly { name: string }[];
  diagnostic(text: string): void;
}

type Choices = [agent: string, open: boolean][];
export type Opened = { history: IncomingMessage[] } | { problem: string };

/** Which of a server's channels are open. That is the host's durable choice, applied again on every connection. */
export class OpenChannels {
  /** Open on the present connection. */
  readonly #open = new Set<string>();
  /** Closed on the present connection, by an agent's choice. */
  readonly #closed = new Set<string>();
  readonly #opening = new Map<string, Promise<Opened>>();
  #toReopen: string[] = [];
  #reopening = false;

  constructor(private readonly ports: Ports) {}

  /** A channel stays open while any agent wants it. An agent that has not chosen goes by `initiallyOpen`. */
  isWanted(channelId: string): boolean {
    if (!this.ports.canClose()) return true;
    const chosen = this.#choices(channelId);
    if (chosen.some(([, open]) => open)) return true;
    const declined = new Set(chosen.map(([agent]) => familyOf(agent)));
    const undecided = this.ports.listeners().some(({ name }) => !declined.has(name));
    return undecided && this.ports.channels.get(channelId)?.initiallyOpen === true;
  }

  isOpen(channelId: string): boolean {
    return !this.ports.canClose() || this.#open.has(channelId);
  }

  /** An ephemeral run chooses in its agent's name, since it will not be there to change its mind. */
  choose({ id, kind }: { id: string; kind: AgentKind }, channelId: string, open: boolean): void {
    const agent = kind === 'ephemeral' ? familyOf(id) : id;
    const others = this.#choices(channelId).filter(([other]) => other !== agent);
    this.ports.store.put(choices.key(this.ports.channels.id, channelId), [...others, [agent, open]]);
  }

  open(channelId: string, backscroll = 0, beforeMessageId?: string): Promise<Opened> {
    if (!this.ports.canClose() || (this.isOpen(channelId) && !backscroll)) return Promise.resolve({ history: [] });
    const pending = backscroll ? undefined : this.#opening.get(channelId);
    if (pending) return pending;
    const opening = this.#request(channelId, backscroll, beforeMessageId).finally(() =>
      this.#opening.delete(channelId),
    );
    this.#opening.set(channelId, opening);
    return opening;
  }

  /** Resolves to what went wrong, if anything. The choice stands either way. */
  async close(channelId: string): Promise<string | undefined> {
    this.#open.delete(channelId);
    if (!this.ports.channels.isLive(channelId)) return undefined;
    this.#closed.add(channelId);
    const answer = await this.ports.connector.request('channels/close', { channelId });
    return answer.kind === 'result' ? undefined : answer.detail;
  }

  /** Applies the choices for these channels, one at a time, so that a publish can get between. */
  async reopen(channelIds = Array.from(this.ports.channels.all(), ({ id }) => id)): Promise<void> {
    this.#toReopen = [...channelIds.toReversed(), ...this.#toReopen];
    if (this.#reopening) return;
    this.#reopening = true;
    for (let id; !this.ports.store.failure && (id = this.#toReopen.pop()) !== undefined;) {
      if (!this.ports.channels.isLive(id) || this.isOpen(id) || this.#closed.has(id)) continue;
      if (!this.isWanted(id)) {
        if (this.#choices(id).length > 0) await this.close(id);
        continue;
      }
      const opened = await this.open(id);
      if ('problem' in opened && this.ports.channels.isLive(id))
        this.ports.diagnostic(`${inline(id)} did not open: ${opened.problem}`);
    }
    this.#reopening = false;
  }

  forget(channelIds = [...this.#open, ...this.#closed]): void {
    for (const id of channelIds) for (const set of [this.#open, this.#closed]) set.delete(id);
  }

  #choices(channelId: string): Choices {
    return this.ports.store.get(choices.key(this.ports.channels.id, channelId)) ?? [];
  }

  async #request(channelId: string, backscroll: number, beforeMessageId?: string): Promise<Opened> {
    const { channels, connector } = this.ports;
    const channel = channels.get(channelId);
    // Some connectors open another channel when they are asked for one that they have not registered.
    if (!channel || !channels.isLive(channelId)) return { problem: 'its server is not connected' };
    const history = backscroll
      ? { history: { limit: Math.min(backscroll, channel.maxHistory ?? backscroll), beforeMessageId } }
      : undefined;
    const answer = await connector.request('channels/open', {
      channelId,
      type: channel.type,
      address: channel.address,
      ...history,
    });
    if (answer.kind !== 'result') return { problem: inline(answer.detail, 200) };
    // Some answer with a dummy descriptor, so only the id of another real channel shows a mistake.
    const opened = (answer.result as { channel?: { id?: unknown } } | null)?.channel?.id;
    if (typeof opened === 'string' && opened !== channelId && channels.get(opened))
      return { problem: 'the server opened another channel' };
    this.#closed.delete(channelId);
    if (channels.isLive(channelId)) this.#open.add(channelId);
    return { history: backscroll ? readBackscroll(answer.result).slice(-backscroll) : [] };
  }
}
