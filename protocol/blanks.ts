/**
 * An agent's record is rewritten with every commit, so it leaves out each field of the charts' data that still has its
 * blank value. That makes these values stored data: change one only with a migration.
 */
import { z } from 'zod';
import { chartsSnapshot, type AgentData, type ChartsSnapshot, type TurnData } from './snapshot.ts';

export const BLANK_AGENT: Required<AgentData> = {
  waiting: [],
  continuations: [],
  paused: false,
  parked: null,
  fallback: null,
  lastEndedWith: [],
  lastPeople: [],
  scripts: [],
  bounceWakes: 0,
  agains: 0,
  rearms: { ordinary: 0, silent: 0 },
  failingSince: 0,
};

export const BLANK_TURN: Required<TurnData> = {
  id: '',
  silent: false,
  people: [],
  unsticking: false,
  at: 0,
  dueAt: null,
  coolUntil: 0,
  ending: null,
  candidates: [],
  unroutable: null,
  pin: null,
  sends: 0,
  engaged: [],
  round: null,
  streams: 0,
  streaming: false,
  pending: [],
  sentTo: [],
  followsUp: false,
  worked: false,
  lastProse: null,
  delivered: false,
  again: false,
  bounces: [],
  guardable: false,
  rounds: 0,
  lastRound: false,
  model: 0,
  jitter: 0,
  crashes: 0,
  rewinds: 0,
  tried: { retries: 0, refusals: 0, compactions: 0, masked: false },
};

const storedTurn = chartsSnapshot.shape.turn.unwrap();

/** A snapshot in which the blank fields may be missing. */
export const sparseSnapshot = chartsSnapshot.extend({
  agent: chartsSnapshot.shape.agent.partial(),
  turn: storedTurn
    .partial()
    .extend(storedTurn.pick({ phase: true, route: true, envelope: true }).shape)
    .nullable(),
});

export type SparseSnapshot = z.infer<typeof sparseSnapshot>;

/** Copies into `target` the fields that `blank` has, where `data` differs from it. A blank list is empty. */
export function unlessBlank<Data extends object, Target extends object>(data: Data, blank: Data, target: Target) {
  const fields: Partial<Data> = target;
  for (const key in blank) {
    const value = data[key];
    if (Array.isArray(value) ? value.length > 0 : value !== blank[key]) fields[key] = value;
  }
  return target as Target & Partial<Data>;
}

export const filledIn = ({ agent, turn, ...rest }: SparseSnapshot): ChartsSnapshot => ({
  agent: { ...BLANK_AGENT, ...agent },
  turn: turn && Object.assign({}, BLANK_TURN, turn),
  ...rest,
});
