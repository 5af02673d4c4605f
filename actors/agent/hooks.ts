/** `context/beforeInference`: servers may add to one stream's requests. What they add is never part of the history. */
import { clip, quote, readBlocks } from '../../prompt/present.ts';
import { inline } from '../../protocol/conversation.ts';
import { placeOfRoute, type TurnView } from '../../protocol/effects.ts';
import { OBSERVE_ALL } from '../../protocol/mcpl.ts';
import { textOf, textPart, type ContentPart, type Message } from '../../protocol/messages.ts';
import type { ModelRequest } from '../../protocol/model.ts';
import type { Server } from '../servers/server.ts';
import type { History } from './history.ts';
import type { Persona } from './outgoing.ts';

const MAX_INJECTION_CHARS = 24_000;
const MAX_INJECTION_IMAGES = 4;

export interface Injected {
  system: string[];
  beforeUser: ContentPart[];
  afterUser: ContentPart[];
  /** Where the two go among the messages, for all of the stream's rounds. */
  before: number;
  after: number;
}

/** A server is told only of its own channels, and only of the place that a publish would really name. */
function channelsFor({ route, pin, followsRoute }: TurnView, server: Server): object | undefined {
  const routed = followsRoute ? placeOfRoute(route) : undefined;
  const place = pin ?? routed?.conversation;
  if (place?.kind !== 'channel' || place.serverId !== server.id) return undefined;
  const { channelId, threadId } = place;
  const messageId = routed?.messageId ?? null;
  const declared = server.channels.get(channelId)?.target !== undefined;
  return {
    defaultOutgoing: declared ? { channelId, threadId } : { channelId },
    ...(messageId !== null && {
      incoming: { channelId, messageId, threadId: threadId ?? undefined },
    }),
  };
}

export async function callHooks(
  { agent, history }: { agent: Persona; history: Pick<History, 'messages' | 'lastItems'> },
  turn: TurnView,
  servers: Server[],
  inferenceId: string,
  signal: AbortSignal,
): Promise<Injected> {
  const { conversationId, modelInfo: model } = agent;
  const turnIndex = agent.turnIndex();
  const { messages } = history;
  const last = messages.at(-1)!;
  const after = messages.length;
  const injected: Injected = {
    system: [],
    beforeUser: [],
    afterUser: [],
    before: last.role === 'user' ? after - 1 : after,
    after,
  };

  const answers = await Promise.all(
    servers.map((server) => {
      const channels = channelsFor(turn, server);
      const seesAll = server.settings.allow.includes(OBSERVE_ALL);
      const seen = history.lastItems(({ source }) => seesAll || source.serverId === server.id);
      const userMessage = seen ? textOf(seen.content) : null;
      return server.connector.beforeInference(
        { inferenceId, conversationId, turnIndex, userMessage, model, channels },
        signal,
      );
    }),
  );
  for (const [index, injections] of answers.entries()) {
    for (const { position, namespace, content } of injections) {
      const { text, images } = readBlocks(content, position === 'system' ? 0 : MAX_INJECTION_IMAGES);
      const clipped = clip(text, MAX_INJECTION_CHARS);
      if (position === 'system') injected.system.push(clipped);
      else
        injected[position].push(
          textPart(`[context] From ${inline(`${servers[index]!.id}: ${namespace}`)}\n${quote(clipped)}`),
          ...images,
        );
    }
  }
  return injected;
}

export function inject(
  system: string,
  messages: readonly Message[],
  injected?: Injected,
): Pick<ModelRequest, 'system' | 'messages' | 'stable'> {
  if (!injected) return { system, messages };
  const { before, after, beforeUser, afterUser } = injected;
  const asMessage = (content: ContentPart[]): Message[] => (content.length > 0 ? [{ role: 'user', content }] : []);
  return {
    system: [system, ...injected.system].join('\n\n'),
    messages: [
      ...messages.slice(0, before),
      ...asMessage(beforeUser),
      ...messages.slice(before, after),
      ...asMessage(afterUser),
      ...messages.slice(after),
    ],
    stable: beforeUser.length > 0 ? before : afterUser.length > 0 ? after : undefined,
  };
}
