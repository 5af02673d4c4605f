import { describeCauses } from '../machines/story/phrases.ts';
import { describe, inline, UNROUTABLE } from '../protocol/conversation.ts';
import type { Route } from '../protocol/effects.ts';
import type { Usage } from '../protocol/messages.ts';
import type { AgentStatus, ServerStatus, Status } from '../protocol/operator.ts';
import { counted, indent, localTime, table } from './output.ts';

const NO_ROUTE: Record<NonNullable<Route['why']>, string> = {
  ...UNROUTABLE,
  'no-conversation': 'what woke it named no conversation',
  'explicit-mode': 'in explicit mode only envelopes are posted',
  'silent-tick': 'this is a silent tick',
};

export const describeStatus = ({ running, agents, servers }: Status): string =>
  [
    running ? 'The host is running.' : 'The host is stopped.',
    ...agents.map(describeAgent),
    // Only a running host has connections to tell of.
    ...(running ? servers : []).map((server) => `Server ${describeServer(server)}`),
  ].join('\n\n');

export function describeServer({ id, state, reason, channels, tools }: ServerStatus): string {
  if (state === 'ready') return `${id}: ready, with ${counted(channels, 'channel')} and ${counted(tools, 'tool')}`;
  return `${id}: ${state}${reason ? ` (${inline(reason, 500)})` : ''}`;
}

function describeAgent({ name, state, phase, until, route, wakes, unread, openDrafts, usage }: AgentStatus): string {
  const rows = [
    ...(route ? [['route', describeRoute(route)]] : []),
    ...wakes.map((wake) => ['wake', describeWake(wake)]),
    ['unread', counted(unread, 'message')],
    ['drafts', `${openDrafts} open`],
    ['tokens', describeUsage(usage)],
  ];
  const doing = `${state}${phase ? ` (${phase})` : ''}${until ? `, until ${localTime(until)}` : ''}`;
  return indent(`Agent ${inline(name, 300)}: ${doing}\n${table(rows)}`, '  ');
}

function describeRoute({ state, candidates, why }: Route): string {
  if (why) return `none: ${NO_ROUTE[why]}`;
  return [state, candidates.map(({ conversation }) => describe(conversation)).join('; ')].filter(Boolean).join(': ');
}

const describeWake = ({ cause, conversation, dueAt }: AgentStatus['wakes'][number]) =>
  `by ${describeCauses([cause])}${conversation ? ` in ${describe(conversation)}` : ''}${dueAt ? `, due ${localTime(dueAt)}` : ''}`;

function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  const cached = inputTokens > 0 ? ` (${Math.round((100 * cacheReadTokens) / inputTokens)}% from the cache)` : '';
  return `${inputTokens.toLocaleString('en')} in${cached}, ${outputTokens.toLocaleString('en')} out`;
}
