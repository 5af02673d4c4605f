import { z } from 'zod';
import { placeOf, type Resolved } from '../../machines/rules/targets.ts';
import { earlierOf, presentEarlier } from '../../prompt/earlier.ts';
import { failureNotice } from '../../prompt/notices.ts';
import { describeConversation, inline, sameChannel, UNROUTABLE, type Unroutable } from '../../protocol/conversation.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { CallResult, CallSite, ToolReceipt } from './call-site.ts';
import { handler, nonBlank, refuse, reply } from './handler.ts';

const MAX_LISTED = 150;
const MAX_FILES = 10;
const MAX_BACKSCROLL = 500;

export const selector = nonBlank('Must not be blank; leave it out instead');
const channelId = selector.describe('As in "(server / channel-id)".');
const serverId = selector.optional().describe('Needed when several servers have that channel id.');

/** Where a send with no place of its own goes. */
export function defaultPlace({
  agent: { home },
  targets,
  turn,
  approvedIn,
}: Pick<CallSite, 'agent' | 'targets' | 'turn' | 'approvedIn'>): Resolved {
  const route = turn?.route;
  if (home ?? approvedIn) return targets.postable(home ?? approvedIn!);
  if (route?.state === 'held') return { problem: 'Several conversations could be meant, so name the place.' };
  if (route && !route.why) return targets.postable(route.candidates[0]!.conversation);
  const why = route?.why && route.why in UNROUTABLE ? `, because ${UNROUTABLE[route.why as Unroutable]}` : '';
  return { problem: `This turn has no route${why}, so name the place.` };
}

export function resultOf(receipt: ToolReceipt, draft: Draft | undefined, { agent }: CallSite): CallResult {
  if (receipt.isQueued)
    return reply(
      'Queued: the channel has not confirmed it yet. It is tried again after a wait, and you are told if that fails. Do not send it again.',
    );
  if (receipt.outcome === 'delivered') {
    return reply(
      `Delivered to ${describeConversation(receipt.place)}${receipt.messageId === null ? '' : ` as message ${inline(receipt.messageId)}`}.`,
    );
  }
  return {
    ...refuse(failureNotice(receipt, draft, agent.home !== null)),
    doubt: receipt.outcome === 'unknown' || Boolean(receipt.parts),
  };
}

export const channelPublish = handler({
  name: 'channel_publish',
  description:
    "Post a message. Without channelId it goes to your route, if a [routing] notice has named one. With channelId and no threadId it goes to that channel's top level.",
  input: z.object({
    content: nonBlank(),
    channelId: channelId.optional(),
    serverId,
    threadId: selector.optional(),
    replyTo: selector.optional().describe('A message id.'),
    files: z.array(selector).max(MAX_FILES).optional().describe('File ids from tools.'),
  }),
  async run({ content, replyTo, files, ...selectors }, site) {
    const { targets, publish, drafts, turn, traceId: call } = site;
    const selected = Object.values(selectors).some((value) => value !== undefined)
      ? targets.select(selectors)
      : defaultPlace(site);
    const resolved = 'place' in selected ? targets.postable(selected.place) : selected;
    if ('problem' in resolved) return refuse(`Nothing was sent. ${resolved.problem}`);
    const receipt = await publish(content, { place: resolved.place, turnId: turn?.id ?? null, call, replyTo, files });
    return resultOf(receipt, receipt.draftId === undefined ? undefined : drafts.get(receipt.draftId), site);
  },
});

export const channelList = handler({
  name: 'channel_list',
  description:
    'List the channels: whether each is open (you hear all of it) or closed, and whether it can be posted to.',
  input: z.object({ match: z.string().optional().describe('Only channels whose label or id contains this.') }),
  run({ match = '' }, { servers, agent: { home } }) {
    const wanted = match.toLowerCase();
    const lines: string[] = [];
    let found = 0;
    for (const { id, channels, openChannels } of servers.servers) {
      for (const channel of channels.all()) {
        const place = placeOf(id, channel);
        const listed = home
          ? sameChannel(place, home)
          : !wanted || `${channel.label}\n${channel.id}`.toLowerCase().includes(wanted);
        if (!listed || ++found > MAX_LISTED) continue;
        const why = channels.unroutable(place);
        const posting = why
          ? `no posting, because ${UNROUTABLE[why]}`
          : channel.target === 'exact'
            ? 'takes posts, in threads too'
            : 'takes posts';
        lines.push(
          `${describeConversation(place)}: ${openChannels.isWanted(channel.id) ? 'open' : 'closed'}; ${posting}`,
        );
      }
    }
    if (found > MAX_LISTED) lines.push(`… and ${found - MAX_LISTED} more. Narrow the list with match.`);
    return reply(lines.join('\n') || 'No channel.');
  },
});

export const channelHistory = handler({
  name: 'channel_history',
  description: 'Read earlier messages of your channel.',
  input: z.object({
    limit: z.number().int().min(1).default(20),
    beforeMessageId: selector.optional(),
  }),
  async run({ limit, beforeMessageId }, { agent: { home }, servers }) {
    const server = home?.kind === 'channel' ? servers.server(home.serverId) : undefined;
    if (!home || !server?.channels.get(home.channelId)?.maxHistory)
      return refuse('Your conversation keeps no history that can be read.');
    const read = await server.history(home.channelId, Math.min(limit, MAX_BACKSCROLL), beforeMessageId);
    if ('problem' in read) return refuse(`The history could not be read: ${read.problem}.`);
    return reply(read.history.map((each) => presentEarlier(earlierOf(server.id, each))).join('\n') || 'There is none.');
  },
});

export const channelOpen = handler({
  name: 'channel_open',
  description:
    'Open a channel, so that you hear all of it. From your next round until this turn ends it replaces your route and any target that you wrote.',
  input: z.object({
    channelId,
    serverId,
    threadId: selector.optional().describe("Speak in this thread. The default is the channel's top level."),
    setSpeechTarget: z.boolean().default(true).describe('False only opens it.'),
    backscroll: z.number().int().min(0).optional().describe('Also return this many earlier messages.'),
  }),
  async run({ setSpeechTarget, backscroll = 0, ...selectors }, { agent, servers, targets, turn }) {
    const selected = targets.select(selectors);
    if ('problem' in selected) return refuse(selected.problem);
    const { place } = selected;
    const server = servers.server(place.serverId)!;
    const { openChannels, access } = server;
    const isPrivate = `${describeConversation(place)} is private, so only its own fork can read it.`;
    if (backscroll && agent.forks && access.isDirect(place.channelId)) return refuse(isPrivate);
    const opened = await openChannels.open(place.channelId, Math.min(backscroll, MAX_BACKSCROLL));
    if ('problem' in opened) return refuse(`${describeConversation(place)} did not open: ${opened.problem}.`);
    if (backscroll && agent.forks && access.isDirect(place.channelId, opened.history)) return refuse(isPrivate);
    openChannels.choose(agent, place.channelId, true);

    const routed = turn?.silent === false;
    const next = agent.proseRouting === 'explicit' ? ' Your next text needs a target.' : ' It is now your route.';
    const why = targets.unroutable(place);
    const chooses = setSpeechTarget && !why && agent.kind === 'main';
    const speech = why
      ? ` It cannot be posted to, because ${UNROUTABLE[why]}, so your route is unchanged.`
      : chooses && routed
        ? next
        : '';
    const text = [
      `${describeConversation(place)} is open.${setSpeechTarget ? speech : ''}`,
      ...access.readable(place.channelId, opened.history).map((each) => presentEarlier(earlierOf(server.id, each))),
    ].join('\n');
    return { ...reply(text), chosen: chooses ? place : undefined };
  },
});

export const channelClose = handler({
  name: 'channel_close',
  description: 'Close a channel, so that you hear only what addresses you there.',
  input: z.object({ channelId, serverId }),
  async run(selectors, { agent, servers, targets, committed }) {
    const selected = targets.channel(selectors);
    if ('problem' in selected) return refuse(selected.problem);
    const { place } = selected;
    const { openChannels, grant } = servers.server(place.serverId)!;
    if (!grant.includes('channels.lifecycle'))
      return refuse(`${describeConversation(place)} cannot be closed: its server has only open channels.`);
    openChannels.choose(agent, place.channelId, false);
    if (openChannels.isWanted(place.channelId))
      return reply(`${describeConversation(place)} stays open for as long as another agent wants it.`);
    await committed();
    const problem = await openChannels.close(place.channelId);
    return problem
      ? refuse(`The server did not close ${describeConversation(place)}: ${inline(problem, 200)}.`)
      : reply(`${describeConversation(place)} is closed.`);
  },
});

export const channelAcknowledge = handler({
  name: 'channel_acknowledge',
  description: 'React to a message, without replying.',
  input: z.object({
    channelId: channelId.optional(),
    serverId,
    messageId: selector,
    value: selector.optional().describe('An emoji.'),
  }),
  async run({ messageId, value, ...selectors }, site) {
    const { servers, targets, signal } = site;
    const selected = selectors.channelId === undefined ? defaultPlace(site) : targets.channel(selectors);
    if ('problem' in selected) return refuse(selected.problem);
    const { channelId, serverId } = selected.place;
    const { connector, openChannels } = servers.server(serverId)!;
    if (!connector.can('channels.acknowledge')) return refuse('That server is away, or takes no acknowledgements.');
    const intent = openChannels.isWanted(channelId) ? 'seen' : 'seen-not-opening';
    const answer = await connector.request('channels/acknowledge', { channelId, messageId, intent, value }, { signal });
    const { acknowledged, reason } =
      answer.kind === 'result'
        ? ((answer.result ?? {}) as Record<string, unknown>)
        : { acknowledged: false, reason: answer.detail };
    return acknowledged === true
      ? reply('Acknowledged.')
      : refuse(`Not acknowledged${typeof reason === 'string' ? `: ${inline(connector.hide(reason), 200)}` : ''}.`);
  },
});
