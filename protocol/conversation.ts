import { z } from 'zod';

/**
 * A server, a channel and a thread (or the channel's root), always together. A `surface` is local (`channelId` is
 * its name). An `unscoped` one was named by a push in a way that cannot be published to.
 */
export const conversation = z.object({
  kind: z.enum(['channel', 'surface', 'unscoped']),
  serverId: z.string(),
  channelId: z.string(),
  threadId: z.string().nullable(),
  /** For display only: it is no part of a conversation's identity. */
  label: z.string(),
});

export type Conversation = z.infer<typeof conversation>;

/** Why nothing can be published to a conversation. */
export const unroutable = z.enum(['unregistered', 'inbound', 'undeclared', 'no-threads', 'unscoped', 'fork-home']);

export type Unroutable = z.infer<typeof unroutable>;

export const surface = (name: string): Conversation => ({
  kind: 'surface',
  serverId: 'local',
  channelId: name,
  threadId: null,
  label: name,
});

/** Where one agent's fork hears another agent, and answers it. `id` stands for the asking conversation. */
export const peerSurface = (asker: string, id: string): Conversation => ({
  ...surface(`${asker}-${id}`),
  serverId: 'agent',
  label: asker,
});

export const isPeerSurface = (place: Conversation | null): boolean =>
  place?.kind === 'surface' && place.serverId === 'agent';

/** No agent's name begins so. */
const SIDE = '_tune-out';

/** Where the side agent lives that reads a tuned-out channel for a resident. `id` stands for that channel. */
export const sideSurface = (resident: string, id: string): Conversation => ({
  ...peerSurface(SIDE, id),
  label: resident,
});

export const isSideSurface = (place: Conversation | null): boolean =>
  isPeerSurface(place) && place!.channelId.startsWith(SIDE);

export const sameChannel = (a: Conversation, b: Conversation): boolean =>
  a.channelId === b.channelId && a.serverId === b.serverId && a.kind === b.kind;

export const sameConversation = (a: Conversation | null, b: Conversation | null): boolean =>
  a && b ? sameChannel(a, b) && a.threadId === b.threadId : a === b;

export const conversationKey = ({ kind, serverId, channelId, threadId }: Conversation): string =>
  JSON.stringify([kind, serverId, channelId, threadId]);

/** Someone else's name for something, made safe to stand inside one line of the host's own words. */
export const inline = (text: string, limit = 120): string =>
  (text.length > limit ? `${text.slice(0, limit)}…` : text).replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ');

/** The one way that a conversation is written, for models and for people. */
export function describeConversation({ kind, serverId, channelId, threadId, label }: Conversation): string {
  if (kind === 'surface' && serverId === 'agent') return `the agent ${inline(label)}`;
  if (kind === 'surface') return `the local ${inline(channelId)}`;
  const thread = threadId === null ? '' : `, thread ${inline(threadId, 300)}`;
  return `#${inline(label.replace(/^#/, ''))} (${inline(serverId)} / ${inline(channelId, 300)}${thread})`;
}

export const UNROUTABLE: Record<Unroutable, string> = {
  unregistered: 'its server has not registered that channel',
  inbound: 'that channel only receives',
  undeclared: 'its server does not declare where a post there would land',
  'no-threads': 'its server cannot post into a thread of that channel',
  unscoped: 'the message named no registered channel',
  'fork-home': 'that conversation belongs to a fork',
};
