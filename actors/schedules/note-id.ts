import type { ItemFacts } from '../../protocol/events.ts';
import type { Schedule } from '../../protocol/schedule.ts';

/** The id of the note of a schedule's next run. */
export const noteIdOf = ({ id, dueAt }: Schedule): string => `${id}@${new Date(dueAt).toISOString()}`;

/** The id of the schedule that an item is a run of, if it is one. */
export const scheduleOf = ({ note, messageId }: ItemFacts): string | undefined =>
  note ? /^(.+)@/.exec(messageId ?? '')?.[1] : undefined;
