import { describeConversation, type Conversation } from '../protocol/conversation.ts';
import type { Schedule } from '../protocol/schedule.ts';

/** A timer is always a little late. */
const ON_TIME_MS = 2000;

export function inWords(seconds: number): string {
  const [count, unit] =
    seconds >= 7200 ? [seconds / 3600, 'hour'] : seconds >= 120 ? [seconds / 60, 'minute'] : [seconds, 'second'];
  return `${Math.round(count)} ${unit}${Math.round(count) === 1 ? '' : 's'}`;
}

/** The header of a schedule's note. */
export const scheduleIsDue = ({ id, by }: Schedule, lateMs: number): string =>
  `schedule ${id} ${by === 'model' ? 'that you set' : 'from your operator'} is due${lateMs > ON_TIME_MS ? `, ${inWords(lateMs / 1000)} late` : ''}`;

export function describeSchedule({ id, dueAt, cron, note }: Schedule, timeZone: string | undefined): string {
  // Swedish writes `2030-01-07 09:00:00`.
  const time = new Date(dueAt).toLocaleString('sv', { timeZone });
  return `${id}: ${cron ? `cron ${cron}, next` : 'once,'} at ${time}: ${JSON.stringify(note)}`;
}

export const SUMMARY_IS_DUE = 'a summary is due';
export const askForSummary = (channel: Conversation): string =>
  `Summarise what is new in ${describeConversation(channel)}.`;
export const SUMMARY = 'a summary of what you tuned out, which only you see and which needs no answer';
