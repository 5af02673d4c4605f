import { z } from 'zod';
import { isDm } from '../../machines/rules/targets.ts';
import { inWords } from '../../prompt/schedules.ts';
import { describeConversation } from '../../protocol/conversation.ts';
import { tuneOutId } from '../schedules/tune-out.ts';
import { selector } from './channel-tools.ts';
import { handler, refuse, reply } from './handler.ts';

const WEEK_SECONDS = 7 * 86_400;

export const tuneOutTool = handler({
  name: 'tune_out',
  description: "Get summaries in place of a channel's chatter for a time. Mentions still reach you.",
  input: z.object({
    channelId: selector,
    serverId: selector.optional(),
    action: z.enum(['start', 'end']).default('start'),
    seconds: z.number().min(1).max(WEEK_SECONDS).default(3600),
    cadenceSeconds: z.number().min(1).max(WEEK_SECONDS).default(900),
  }),
  run({ action, seconds, cadenceSeconds, ...selectors }, { agent, targets, servers, scheduler }) {
    const selected = targets.select(selectors);
    if ('problem' in selected) return refuse(selected.problem);
    const { place } = selected;
    const name = describeConversation(place);
    if (action === 'end') {
      const schedule = scheduler.table.get(tuneOutId(agent.id, place));
      if (!schedule) return refuse(`${name} is not tuned out, so there is nothing to end.`);
      scheduler.cancel(schedule);
      return reply(`You hear ${name} again.${schedule.tuneOut!.unread > 0 ? ' Its last summary will follow.' : ''}`);
    }
    if (isDm(servers.server(place.serverId)?.channels.get(place.channelId)))
      return refuse('Every direct message addresses you, so it cannot be tuned out. Name a channel.');
    scheduler.tuneOut(agent.id, place, Math.ceil(seconds * 1000), Math.ceil(cadenceSeconds * 1000));
    const cadence = cadenceSeconds < seconds ? `every ${inWords(cadenceSeconds)}` : 'at the end';
    return reply(`${name} is tuned out for ${inWords(seconds)}. If there is news, a summary wakes you ${cadence}.`);
  },
});
