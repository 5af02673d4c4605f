import { isPeerSurface, type Conversation } from './conversation.ts';
import type { Address } from './note.ts';

/** A `side` agent is the fork that summarises a channel which a resident has tuned out. */
export type AgentKind = 'main' | 'fork' | 'side' | 'ephemeral';

/** A fork is named after its template: `ada/chat/general`. */
export const familyOf = (agent: string): string => agent.split('/', 1)[0]!;

const escape = (part: string) =>
  part.replace(/[%/~*\p{C}]/gu, (character) => `%${character.codePointAt(0)!.toString(16).padStart(2, '0')};`);

export function forkName(family: string, { kind, serverId, channelId, threadId }: Conversation): string {
  const server = kind === 'channel' ? escape(serverId) : `${escape(serverId)}~${kind}`;
  return `${family}/${server}/${escape(channelId)}${threadId === null ? '' : `~${escape(threadId)}`}`;
}

/** Who hears a conversation: with forks, the one that lives there. Another agent is always heard by a fork. */
export function addressOf(
  { name, settings }: { name: string; settings: { forks: boolean } },
  conversation: Conversation | null,
): Address {
  const home = settings.forks || isPeerSurface(conversation) ? conversation : null;
  return { id: home ? forkName(name, home) : name, home };
}
