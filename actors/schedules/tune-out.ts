/** A tune-out is a schedule that wakes a side agent. While that is stored, the channel's chatter goes to that agent. */
import { askForSummary, SUMMARY_IS_DUE } from '../../prompt/schedules.ts';
import { forkName } from '../../protocol/agent-id.ts';
import { sideSurface, type Conversation } from '../../protocol/conversation.ts';
import { textPart } from '../../protocol/messages.ts';
import type { Address, Note } from '../../protocol/note.ts';
import type { Arrived } from '../../protocol/records.ts';
import type { Schedule, TuneOut } from '../../protocol/schedule.ts';
import { digest } from '../../store/digest.ts';
import type { Rows } from '../../store/table.ts';
import { Schedules } from '../../store/tables/schedules.ts';

/** An inbox keeps only the newest 200 of its unread chatter, so a busy channel is summarised early. */
const MAX_UNREAD = 100;

/** A channel's threads share it. */
export const tuneOutId = (resident: string, channel: Conversation): string =>
  `t${digest(forkName(resident, { ...channel, threadId: null })).slice(0, 12)}`;

export function tuneOutSchedule(agent: string, tuneOut: TuneOut, now: number): Schedule {
  const { channel, until, cadenceMs } = tuneOut;
  const id = tuneOutId(agent, channel);
  const [conversation, dueAt] = [sideSurface(agent, id), Math.min(now + cadenceMs, until)];
  return { id, agent, by: 'tune-out', note: askForSummary(channel), dueAt, conversation, people: [], tuneOut };
}

export const sideAgentOf = ({ agent, conversation }: Schedule): Address => ({
  id: forkName(agent, conversation!),
  home: conversation!,
});

/** It is for nobody: what is made of anyone's chatter must not carry a person's authority. */
export const summaryRequest = ({ agent, conversation, note, tuneOut }: Schedule, store: Rows): Note => ({
  id: `n${store.nextId()}`,
  conversation: conversation!,
  about: SUMMARY_IS_DUE,
  content: [textPart(note)],
  people: [],
  asker: { id: agent, home: null, conversation: tuneOut!.channel },
});

/** Counts an item that a resident has tuned out. Gives who reads it instead, and a note if a summary cannot wait. */
export function divert(
  store: Rows,
  resident: string,
  { facts: { conversation, addressed }, source }: Arrived,
): { side: Address; request?: Note } | undefined {
  if (addressed || conversation?.kind !== 'channel') return undefined;
  const table = new Schedules(store);
  const schedule = table.get(tuneOutId(resident, conversation));
  if (!schedule?.tuneOut || source.acceptedAt >= schedule.tuneOut.until) return undefined;
  const unread = (schedule.tuneOut.unread + 1) % MAX_UNREAD;
  table.save({ ...schedule, tuneOut: { ...schedule.tuneOut, unread } });
  return { side: sideAgentOf(schedule), request: unread === 0 ? summaryRequest(schedule, store) : undefined };
}
