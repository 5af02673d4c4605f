import { listPlaces, nearLabels, placeOf, resolveTarget, type Resolved } from '../../machines/rules/targets.ts';
import {
  describeConversation,
  inline,
  sameChannel,
  sameConversation,
  UNROUTABLE,
} from '../../protocol/conversation.ts';
import type { Conversation, Unroutable } from '../../protocol/conversation.ts';
import type { ServerSet } from './server.ts';

export interface Selectors {
  channelId?: string;
  serverId?: string;
  threadId?: string;
}

/** Where one agent can speak, as the registry stands now. A fork reaches only its home. */
export class TargetResolver {
  constructor(
    private readonly servers: ServerSet,
    private readonly home: Conversation | null,
    private readonly isAForksHome: (conversation: Conversation) => boolean,
  ) {}

  unroutable(conversation: Conversation): Unroutable | undefined {
    if (conversation.kind === 'surface') return undefined;
    const server = this.servers.server(conversation.serverId);
    return server ? server.channels.unroutable(conversation) : 'unregistered';
  }

  /** As `unroutable`, for a place that the host would choose for the agent. */
  noRoute(conversation: Conversation): Unroutable | undefined {
    return !this.home && this.isAForksHome(conversation) ? 'fork-home' : this.unroutable(conversation);
  }

  relabel(conversation: Conversation): Conversation {
    const label = this.servers.server(conversation.serverId)?.channels.get(conversation.channelId)?.label;
    return label === undefined || conversation.kind !== 'channel' ? conversation : { ...conversation, label };
  }

  /** A target as an envelope or a resend writes it, resolved to a place that can be posted to. */
  target(target: string, threadId?: string): Resolved {
    const resolved = resolveTarget(target, this.#directories);
    if ('problem' in resolved) return resolved;
    const { place } = resolved;
    if (threadId !== undefined && (place.threadId ?? threadId) !== threadId)
      return { problem: 'The target and threadId name different threads.' };
    return this.postable({ ...place, threadId: threadId ?? place.threadId });
  }

  /** The registered channel that a tool's arguments name. It may still be unroutable. */
  select({ channelId, serverId, threadId }: Selectors): Resolved {
    if (channelId === undefined) return { problem: 'serverId and threadId need a channelId.' };
    const directories = this.#directories.filter(({ id }) => id === (serverId ?? id));
    if (serverId !== undefined && directories.length === 0) {
      return {
        problem: `No server "${inline(serverId)}". Known: ${this.#directories.map(({ id }) => id).join(', ') || 'none'}.`,
      };
    }
    const found = directories.flatMap((directory) => {
      const channel = directory.get(channelId);
      return channel ? [placeOf(directory.id, channel, threadId ?? null)] : [];
    });
    if (found.length === 1) return { place: found[0]! };
    if (found.length > 1)
      return { problem: `"${inline(channelId)}" could be ${listPlaces(found)}. Give its serverId.` };
    return { problem: `No channel has the id "${inline(channelId)}". ${nearLabels(channelId, directories)}` };
  }

  postable(place: Conversation): Resolved {
    if (this.home && !sameConversation(place, this.home)) return this.#notHome();
    if (place.kind === 'surface')
      return { problem: `This turn answers ${describeConversation(place)}, which is no channel. Name one.` };
    const why = this.unroutable(place);
    return why
      ? { problem: `${describeConversation(place)} cannot be posted to, because ${UNROUTABLE[why]}.` }
      : { place };
  }

  /** A channel that the agent may close or acknowledge in. */
  channel(selectors: Selectors): Resolved {
    const selected = this.select(selectors);
    return this.home && 'place' in selected && !sameChannel(selected.place, this.home) ? this.#notHome() : selected;
  }

  #notHome(): Resolved {
    const { serverId, channelId, threadId } = this.home!;
    const target =
      threadId === null ? '' : ` As a target, that is ${inline(`${serverId}/${channelId}~${threadId}`, 600)}.`;
    return { problem: `You can reach only your own conversation, ${describeConversation(this.home!)}.${target}` };
  }

  get #directories() {
    return this.servers.servers.map(({ channels }) => channels);
  }
}
