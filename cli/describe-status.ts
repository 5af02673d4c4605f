import { describeWaiting } from '../journal/story/describe-waiting.ts';
import { describeCauses, describeRoute, plural } from '../journal/story/phrases.ts';
import { describeConversation, inline } from '../protocol/conversation.ts';
import type { Usage } from '../protocol/messages.ts';
import type { AgentStatus, ServerStatus, Status, Waiting } from '../protocol/operator.ts';
import { describeStrangers } from './describe-strangers.ts';
import { indent, localTime, table } from './output.ts';

export const describeStatus = ({ running, agents, servers, strangers, waiting, givenUp }: Status): string =>
  [
    running ? 'The host is running.' : 'The host is stopped.',
    ...agents.map(describeAgent),
    // Only a running host has connections to tell of.
    ...(running ? servers : []).map((server) => `Server ${describeServer(server)}`),
    ...describeQuestions('Waiting', waiting),
    ...describeQuestions('Given up', givenUp),
    ...(strangers.length > 0 ? [describeStrangers(strangers)] : []),
  ].join('\n\n');

const MAX_LISTED = 20;

function describeQuestions(title: string, questions: Waiting[]): string[] {
  const more = questions.length > MAX_LISTED ? [`… and ${questions.length - MAX_LISTED} more. --json lists all.`] : [];
  const lines = [`${title}: ${questions.length}`, ...questions.slice(0, MAX_LISTED).map(describeWaiting), ...more];
  return questions.length > 0 ? [indent(lines.join('\n'), '  ')] : [];
}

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
