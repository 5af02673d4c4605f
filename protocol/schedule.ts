import type { Conversation } from './conversation.ts';

/** A note that will wake one conversation, once or by cron. */
export interface Schedule {
  id: string;
  /** The configured agent. */
  agent: string;
  by: 'config' | 'library' | 'model' | 'tune-out';
  note: string;
  cron?: string;
  /** When it next fires. */
  dueAt: number;
  /** One from the config has `to` instead, which is resolved each time that it fires. */
  conversation?: Conversation;
  to?: string;
  /** The people of the turn that it starts. */
  people: string[];
  /** It wakes the side agent of a tuned-out channel, and the tune-out lasts as long as it does. */
  tuneOut?: TuneOut;
}

export interface TuneOut {
  channel: Conversation;
  until: number;
  cadenceMs: number;
  /** The messages that have come since a summary was last asked for. */
  unread: number;
}

/** Give one of these. */
export interface When {
  inSeconds?: number;
  /** ISO 8601. Without an offset it is read in the agent's `timeZone`. */
  at?: string;
  cron?: string;
}

export interface NewSchedule extends When {
  note: string;
  /** A target, written as in an envelope. Give this or `surface`. */
  to?: string;
  /** The name of a local surface. */
  surface?: string;
  /** Whom its turn is for, as `server/id`. The default is nobody. */
  people?: string[];
}

export interface ScheduleQuery {
  /** This agent and its forks, or one fork. */
  agent?: string;
  /** Only those after this one: the last id of the page before. */
  after?: string;
  limit?: number;
}
