import { z } from 'zod';
import { sparseSnapshot } from './blanks.ts';
import type { Effect } from './effects.ts';
import { agentEvent } from './events.ts';
import { chartSettings } from './snapshot.ts';

/** The version of an exported log. The store has its own. */
export const LOG_FORMAT = 2;

/** The state of each live chart after a step. The turn's are its phase, route, envelope and silence. */
const chartStates = z.object({
  agent: z.string(),
  turn: z.array(z.string()).optional(),
  scriptRound: z.string().optional(),
  streams: z.array(z.string()).optional(),
  deliveries: z.array(z.string()).optional(),
  /** Each question and draft that the step has moved, and each call that is open or that it has ended. */
  questions: z.array(z.string()).optional(),
  drafts: z.array(z.string()).optional(),
  calls: z.array(z.string()).optional(),
});

/** Begins a chapter of an agent's journal: replay can start here with nothing else. */
const checkpoint = z.object({
  chartVersion: z.number(),
  settings: chartSettings,
  snapshot: sparseSnapshot,
  /** An erasure has changed the charts since the step before. */
  edited: z.literal(true).optional(),
});

/** One event, and all that it led to. */
export const step = z.object({
  agent: z.string(),
  /** Counts this agent's steps from 1, without gaps. */
  seq: z.number().int().positive(),
  at: z.number(),
  /** The charts as they stood before this event. */
  checkpoint: checkpoint.optional(),
  event: agentEvent,
  effects: z.array(z.custom<Effect>((effect) => typeof (effect as Partial<Effect> | null)?.type === 'string')),
  states: chartStates,
  /**
   * For people; no chart reads it. Segments in full by their id, and the start of each `item:N`, `call:N` (its
   * arguments) and `result:N`.
   */
  words: z.record(z.string(), z.string()).optional(),
});

/** The first line of an exported log. Each later line is a step, and the last holds their number (`end`) and `spans`. */
export const logHeader = z.object({
  log: z.literal('sayso'),
  format: z.number(),
  exportedAt: z.number(),
  redacted: z.boolean(),
  /** Agents whose oldest steps had expired. */
  expired: z.array(z.string()),
});

/** How much of an item, of a call's arguments and of its result a step's `words` keep. */
export const EXCERPT_CHARS = 500;

/** Whether this step shows the model the unread items as far as `item`. */
export const showsItem = ({ event, effects }: Step, item: number): boolean =>
  'through' in event && event.through >= item && effects.some((effect) => effect.type === 'show' && effect.items);

export type Step = z.infer<typeof step>;
export type Checkpoint = z.infer<typeof checkpoint>;
export type ChartStates = z.infer<typeof chartStates>;
export type LogHeader = z.infer<typeof logHeader>;
