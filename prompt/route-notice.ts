import type { ProseMode } from '../protocol/config.ts';
import { describeConversation, UNROUTABLE, type Conversation, type Unroutable } from '../protocol/conversation.ts';
import { placeOfRoute, type Route } from '../protocol/effects.ts';
import type { Candidate } from '../protocol/snapshot.ts';

const MAX_COMPETITORS = 10;

const COMPETES: Record<Candidate['cause'], string> = {
  woke: 'it woke you',
  inherited: 'your last turn was about it',
  fallback: 'the last message came from it',
  home: 'it is your conversation',
  chosen: 'you opened it',
  addressed: 'you were addressed there during this turn',
  engaged: 'someone wrote there after you did',
};

export const NO_ROUTE_IN_EXPLICIT_MODE = 'You have no route: only text with a >> target is posted.';

/** What a `[routing]` notice must know of the agent. */
export interface Speaker {
  proseRouting: ProseMode;
  /** A fork has one, and is not shown the arguments that name a place. */
  hasHome: boolean;
  targets: { relabel(place: Conversation): Conversation; unroutable(place: Conversation): Unroutable | undefined };
  toolbox: { allows(tool: string): boolean; sendToolsOf(serverId: string): string[] };
}

/** The text of a `[routing]` notice. It names only tools that the agent has. A `pin` overrides the route. */
export function routeNotice(
  { state, candidates, why }: Route,
  { targets, toolbox, proseRouting }: Speaker,
  pin: Conversation | null,
): string {
  if (why === 'explicit-mode') return NO_ROUTE_IN_EXPLICIT_MODE;
  if (why === 'silent-tick')
    return 'This turn is silent: your plain text is private. To say something, use a tool that sends.';

  const name = ({ conversation }: Candidate) => describeConversation(targets.relabel(conversation));
  const cannot = ({ conversation }: Candidate, cause: Unroutable) => {
    const tools = toolbox.sendToolsOf(conversation.serverId);
    return `cannot be posted to, because ${UNROUTABLE[cause]} (${tools.length > 0 ? `use ${tools.join(' or ')}` : 'and no tool of that server sends'})`;
  };
  const disabled = proseRouting === 'disabled';
  const pinned = pin && `Your plain text still goes to ${describeConversation(pin)}, your last target.`;
  const ways = [
    ...(toolbox.allows('channel_publish') ? ['name the place in channel_publish'] : []),
    ...(toolbox.allows('channel_open') && proseRouting !== 'explicit' ? ['choose one with channel_open'] : []),
  ];
  const kept = pinned ?? (disabled ? '' : 'Your plain text is kept as a draft.');
  const stranded = (text: string) =>
    [text, kept, ways.length > 0 && `To speak in a channel, ${ways.join(', or ')}.`].filter(Boolean).join(' ');

  if (state === 'held') {
    const listed = candidates.slice(0, MAX_COMPETITORS).map((candidate) => {
      const cause = targets.unroutable(candidate.conversation);
      if (candidate.conversation.kind === 'surface')
        return `${name(candidate)}, as ${COMPETES[candidate.cause]}, though no tool reaches it (its caller gets your drafts)`;
      return `${name(candidate)}, as ${COMPETES[candidate.cause]}${cause ? `, though it ${cannot(candidate, cause)}` : ''}`;
    });
    const more = candidates.length > MAX_COMPETITORS ? `; and ${candidates.length - MAX_COMPETITORS} more` : '';
    return stranded(`Several conversations could be meant: ${listed.join('; ')}${more}.`);
  }
  const [first] = candidates;
  if (!first || why === 'no-conversation') return stranded('This turn has no conversation.');
  if (why) return `${name(first)} ${cannot(first, why)}. ${kept}`.trim();

  const place = state === 'fallback' ? `the fallback, where the last message came in: ${name(first)}` : name(first);
  if (pinned) return `Your route is ${place}. ${pinned}`;
  const goes =
    disabled && first.conversation.kind !== 'surface'
      ? 'channel_publish without a channel goes'
      : 'Your plain text goes';
  return `${state === 'fallback' ? 'Nothing that woke you names a conversation. ' : ''}${goes} to ${place}.`;
}

/** In place of `routeNotice`, while a send stands. */
export function silencedNotice(route: Route, { targets, toolbox }: Speaker): string | undefined {
  const place = placeOfRoute(route)?.conversation;
  if (!place || place.kind === 'surface') return undefined;
  const how = toolbox.allows('channel_publish') ? 'channel_publish without a channel goes to' : 'Your conversation is';
  return `Your plain text is no longer posted, because you have sent with a tool. ${how} ${describeConversation(targets.relabel(place))}.`;
}
