import { z } from 'zod';
import { describeSchedule } from '../../prompt/schedules.ts';
import { SEVERAL_CONVERSATIONS } from '../../prompt/teams.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import { placeName } from '../../store/tables/schedules.ts';
import { ownConversation } from './call-site.ts';
import { handler, refuse, reply } from './handler.ts';

const MAX_SCHEDULES = 20;
const MAX_NOTE_CHARS = 4000;

export const scheduleTool = handler({
  name: 'schedule',
  description: 'Be woken here with a note. To add, give in_seconds, at (ISO) or cron, in your time zone.',
  input: z.object({
    action: z.enum(['add', 'list', 'cancel']),
    note: z.string().optional(),
    in_seconds: z.number().optional(),
    at: z.string().optional(),
    cron: z.string().optional(),
    id: z.string().optional(),
  }),
  // It never waits, so what it stages lands in one commit with its result.
  run({ action, note, in_seconds: inSeconds, at, cron, id }, site) {
    const { scheduler, people } = site;
    const conversation = ownConversation(site);
    if (!conversation) return refuse(SEVERAL_CONVERSATIONS);
    const agent = familyOf(site.agent.id);
    const timeZone = scheduler.timeZoneOf(agent);
    const own = scheduler.table.ofModel(placeName({ agent, conversation }));
    const listing = () =>
      own.map((schedule) => describeSchedule({ ...schedule, note: inline(schedule.note, 200) }, timeZone)).join('\n') ||
      'You have no schedule in this conversation.';

    if (action === 'list') return reply(listing());
    if (action === 'cancel') {
      const schedule = own.find((each) => each.id === id);
      if (!schedule) return refuse(`Give the id of a schedule that you have set here.\n${listing()}`);
      scheduler.cancel(schedule);
      return reply(`Schedule ${schedule.id} is cancelled.`);
    }
    if (!note?.trim() || note.length > MAX_NOTE_CHARS)
      return refuse(`Give a note of up to ${MAX_NOTE_CHARS} characters that says what to do then.`);
    if (own.length >= MAX_SCHEDULES)
      return refuse(`This conversation has its ${MAX_SCHEDULES} schedules. Cancel one first.\n${listing()}`);
    try {
      // Some models fill each argument that they do not mean with an empty value.
      const when = { inSeconds: inSeconds || undefined, at: at || undefined, cron: cron || undefined };
      const schedule = scheduler.add({ agent, by: 'model', note, conversation, people }, when);
      return reply(`Set ${describeSchedule({ ...schedule, note: inline(note, 40) }, timeZone)}`);
    } catch (error) {
      if (error instanceof Refused) return refuse(error.message);
      throw error;
    }
  },
});
