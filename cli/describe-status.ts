import { describeStrangers } from './describe-strangers.ts';
import { describeCauses, describeRoute, plural } from '../journal/story/phrases.ts';
import { describeConversation, inline } from '../protocol/conversation.ts';
import type { Usage } from '../protocol/messages.ts';
import type { AgentStatus, ServerStatus, Status } from '../protocol/operator.ts';
import { indent, localTime, table } from './output.ts';

export const describeStatus = ({ running, agents, servers, strangers }: Status): string =>
  [
    running ? 'The host is running.' : 'The host is stopped.',
    ...agents.map(describeAgent),
    // Only a running host has connections to tell of.
    ...(running ? servers : []).map((server) => `Server ${describeServer(server)}`),
    ...(strangers.length > 0 ? [describeStrangers(strangers)] : []),
  ].join('\n\n');

export function describeServer({ id, state, reason, channels, tools }: ServerStatus): string {
  if (state === 'ready') return `${id}: ready, with ${plural(channels, 'channel')} and ${plural(tools, 'tool')}`;
  return `${id}: ${state}${reason ? ` (${inline(reason, 500)})` : ''}`;
}

function describeAgent({ name, state, phase, until, route, wakes, unread, openDrafts, usage }: AgentStatus): string {
  const rows = [
    ...(route ? [['route', describeRoute(route)]] : []),
    ...wakes.map((wake) => ['wake', describeWake(wake)]),
    ['unread', plural(unread, 'message')],
    ['drafts', `${openDrafts} open`],
    ['tokens', describeUsage(usage)],
  ];
  const doing = `${state}${phase ? ` (${phase})` : ''}${until ? `, until ${localTime(until)}` : ''}`;
  return indent(`Agent ${inline(name, 300)}: ${doing}\n${table(rows)}`, '  ');
}

const describeWake = ({ cause, conversation, dueAt }: AgentStatus['wakes'][number]) =>
  `by ${describeCauses([cause])}${conversation ? ` in ${describeConversation(conversation)}` : ''}${dueAt ? `, due ${localTime(dueAt)}` : ''}`;

function describeUsage({ inputTokens, outputTokens, cacheReadTokens }: Usage): string {
  const cached = inputTokens > 0 ? ` (${Math.round((100 * cacheReadTokens) / inputTokens)}% from the cache)` : '';
  return `${inputTokens.toLocaleString('en')} in${cached}, ${outputTokens.toLocaleString('en')} out`;
}
