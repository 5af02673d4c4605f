import canonicalize from 'canonicalize';
import { closeTags, isSpeech, senderOf } from '../../../machines/rules/tags.ts';
import { placeOf } from '../../../machines/rules/targets.ts';
import type { SendOptions } from '../../../protocol/ask.ts';
import { isSideSurface, surface, type Conversation } from '../../../protocol/conversation.ts';
import type { ContentBlock, IncomingMessage, PushEvent } from '../../../protocol/mcpl.ts';
import type { Note } from '../../../protocol/note.ts';
import { OPERATOR, personOf } from '../../../protocol/person.ts';
import type { Arrived } from '../../../protocol/records.ts';
import { digest } from '../../../store/digest.ts';
import type { Channels } from '../channels.ts';
import type { OpenChannels } from '../open-channels.ts';

/** The server that something has come from. */
export interface Inlet {
  id: string;
  settings: { legacyPublish: boolean };
  channels: Channels;
  openChannels: OpenChannels;
}

const canonical = canonicalize as unknown as (value: unknown) => string;

export const idOf = (value: unknown): string | null =>
  typeof value === 'number' || (typeof value === 'string' && value !== '') ? String(value) : null;

export const digestOf = (content: ContentBlock[]): string => digest(canonical(content));

function inChannel({ id, channels }: Inlet, channelId: string, threadId: string | null): Conversation {
  return { kind: 'channel', serverId: id, channelId, threadId, label: channels.get(channelId)?.label ?? channelId };
}

/** Only a registered channel can become a route, but whatever else a push names still competes with one. */
function conversationOfPush(server: Inlet, { origin, coalesce }: PushEvent): Conversation | null {
  const threadId = idOf(origin.threadId);
  // A thread that cannot be read must not pass for the root.
  const readable = threadId !== null || (origin.threadId ?? '') === '';
  const channelId = coalesce?.channelId ?? idOf(origin.mcplChannelId);
  if (channelId !== null && readable) return inChannel(server, channelId, threadId);

  const raw = idOf(origin.channelId);
  const [match, another] =
    raw !== null && readable && server.settings.legacyPublish ? server.channels.named(`raw ${raw}`) : [];
  if (match && !another) return placeOf(server.id, match, threadId);

  const author = idOf(origin.authorId);
  const name = channelId ?? raw ?? (author === null ? threadId && 'unnamed' : `author ${author}`);
  return name === null
    ? null
    : { kind: 'unscoped', serverId: server.id, channelId: name, threadId, label: idOf(origin.channelName) ?? name };
}

const isSilentTick = ({ content, origin }: PushEvent) =>
  content.length === 0 && origin.source === 'heartbeat' && origin.silent === true;

/** Reads what a connector sent. Nothing in its `origin` or `metadata` is copied into a field of the host's. */
export function readInbound(server: Inlet, inbound: IncomingMessage | PushEvent, at: number, isEdit: boolean): Arrived {
  const push = 'origin' in inbound ? inbound : undefined;
  const message = 'origin' in inbound ? undefined : inbound;
  const flags = push?.origin ?? message!.metadata;
  const tick = push && isSilentTick(push);
  const conversation = tick
    ? null
    : push
      ? conversationOfPush(server, push)
      : inChannel(server, message!.channelId, message!.threadId ?? null);
  const tags = [...closeTags(inbound.tags, flags), ...(isEdit ? ['chat:edited'] : [])];
  const addressed = tags.includes('chat:addressed');
  const messageId = message?.messageId ?? idOf(flags.messageId);
  const conversational = conversation !== null && isSpeech(tags) && !inbound.coalesce?.retract;
  const authorId = message ? message.author?.id : idOf(flags.authorId);
  // A push with no author at all, such as a reminder, is the server's own.
  const hasAuthor = Boolean(authorId) || (conversational && (!push || idOf(flags.authorName) !== null));
  const isClosed =
    push &&
    addressed &&
    conversation &&
    server.channels.get(conversation.channelId) &&
    !server.openChannels.isWanted(conversation.channelId);
  return {
    source: {
      lane: push ? 'push' : 'incoming',
      serverId: server.id,
      conversation,
      messageId,
      eventId: inbound.eventId ?? null,
      replyTo: idOf(flags.replyTo),
      coalesced: inbound.coalesce !== undefined,
      acceptedAt: at,
      sentAt: inbound.timestamp || null,
      bodyDigest: digest(canonical(inbound.body)),
      storedDigest: digestOf(inbound.content),
    },
    author: message
      ? (message.author?.name ?? message.author?.id ?? null)
      : (idOf(flags.authorName) ?? idOf(flags.authorId)),
    tags,
    content: inbound.content,
    facts: {
      messageId: messageId ?? inbound.eventId ?? null,
      conversation,
      conversational,
      addressed,
      sender: senderOf(tags),
      ...(hasAuthor && { person: personOf(server.id, authorId ?? '') }),
      ...(tick && { tick }),
      ...(inbound.coalesce && { coalesced: true }),
    },
    ...(isClosed && { closed: true }),
  };
}

function localSource(
  lane: 'surface' | 'note',
  conversation: Conversation,
  messageId: string,
  content: ContentBlock[],
  at: number,
): Arrived['source'] {
  const storedDigest = digestOf(content);
  return {
    lane,
    serverId: null,
    conversation,
    messageId,
    eventId: null,
    replyTo: null,
    coalesced: false,
    acceptedAt: at,
    sentAt: null,
    bodyDigest: storedDigest,
    storedDigest,
  };
}

export function readSurfaceInput(
  name: string,
  content: ContentBlock[],
  messageId: string,
  at: number,
  speaker?: SendOptions['person'],
): Arrived {
  const conversation = surface(name);
  const person = speaker?.id ?? OPERATOR;
  return {
    source: localSource('surface', conversation, messageId, content, at),
    author: speaker?.name ?? speaker?.id ?? null,
    tags: ['chat:addressed'],
    content,
    facts: { messageId, conversation, conversational: true, addressed: true, sender: 'person', person },
  };
}

/** Unless it is an aside, it gives its turn a route, as a mention does. It is no person's, so nobody waits for its answer. */
export const readNote = (
  { id, conversation, about, content, people, aside, chain, asker }: Note,
  at: number,
): Arrived => ({
  source: localSource('note', conversation, id, content, at),
  author: about,
  tags: aside ? [] : ['chat:addressed'],
  content,
  chain,
  asker,
  facts: {
    messageId: id,
    conversation,
    conversational: !aside,
    addressed: !aside,
    sender: 'bot',
    people,
    note: true,
    ...(asker && !isSideSurface(conversation) && { asked: true }),
  },
});
