/**
 * An agent's statecharts as plain data. The charts are always rebuilt from this, never from xstate's own persisted
 * form, so it outlives any change to them. It is stored data: change it only with a migration. For that
 * reason it spells out its own lists of names, and does not follow those of the config.
 */
import { z } from 'zod';
import { conversation, unroutable } from './conversation.ts';
import { draftFacts, failure, job, limit, unsent } from './events.ts';

const id = z.string();
const count = z.number();
const time = z.number();
const flag = z.literal(true).optional();

/** A conversation that a turn may be answering. `messageId` is its reply edge; `item` orders messages by age. */
const candidate = z.object({
  conversation,
  addressed: z.boolean(),
  messageId: id.nullable(),
  item: count,
  cause: z.enum(['woke', 'inherited', 'fallback', 'home', 'chosen', 'addressed', 'engaged']),
});

const wakeCause = z.enum([
  'message',
  'tick',
  'nudge',
  'bounce',
  'again',
  'follow-up',
  'unstick',
  're-arm',
  'self-wake',
  'script',
  'reconnect',
]);

const slot = z.object({ item: count, messageId: id.nullable() });

/** All the unread items of one conversation that have woken the agent. */
const waiting = z.object({
  conversation: conversation.nullable(),
  tick: z.boolean(),
  items: count,
  conversational: count,
  addressed: count,
  latest: slot.nullable(),
  latestAddressed: slot.nullable(),
  /** 0 once due. */
  dueAt: time,
  /** The end of the longest wait that debouncing may cause. */
  capAt: time,
});

/** A wake that carries on an earlier turn. A nudge carries on none, and has no `inherited`. */
const continuation = z.object({
  cause: wakeCause,
  inherited: z.array(candidate).nullable(),
  /** 0 once due. Null when it never starts a turn by itself, or waits for `serverId`. */
  dueAt: time.nullable(),
  silent: flag,
  serverId: id.optional(),
  bounces: z.array(id).optional(),
  /** Those of the turn that it carries on. */
  people: z.array(id).optional(),
});

const agent = z.object({
  waiting: z.array(waiting),
  continuations: z.array(continuation),
  paused: z.boolean(),
  parked: z.object({ why: z.enum(['asleep', 'cooling']), until: time }).nullable(),
  fallback: conversation.nullable(),
  /** What the last turn ended with, for `unstick`. */
  lastEndedWith: z.array(candidate),
  lastPeople: z.array(id),
  /** Background scripts. `inherited` is null until the turn that started one has ended. */
  scripts: z.array(
    z.object({
      scriptId: id,
      inherited: z.array(candidate).nullable(),
      people: z.array(id).optional(),
      woke: z.boolean(),
      ended: z.boolean(),
    }),
  ),
  bounceWakes: count,
  agains: count,
  /** Re-arms in a row. Silent ticks fail and succeed apart from the turns that answer people. */
  rearms: z.object({ ordinary: count, silent: count }),
  /** When the first of the ordinary ones failed. */
  failingSince: time,
});

export const draftReason = z.enum(['explicit-send', 'no-destination', 'ambiguous', 'bounced']);

export const fate = z.discriminatedUnion('kind', [
  /** Queued for its place, or given to a local surface. */
  z.object({ kind: z.literal('post'), place: conversation }),
  z.object({
    kind: z.literal('draft'),
    reason: draftReason,
    /** Narration beside a resend, which is not offered for resending. */
    quiet: flag,
  }),
  z.object({
    kind: z.literal('private'),
    cause: z.enum(['skip_reply', 'think', 'envelope', 'silence-word', 'silent-tick', 'disabled']),
  }),
  z.object({ kind: z.literal('withheld'), cause: z.enum(['interrupted', 'tool-wrapper']) }),
]);

/** A segment and where it would go. `via` says whether an envelope, the pin or the route decided that. */
const placed = z.object({ segment: id, fate, via: z.enum(['envelope', 'pin', 'route']), announcement: flag, unsent });

/** Where a server's own tool has sent something. With no `channelId` it could be any channel of that server. */
const sentTo = z.object({ serverId: id, channelId: id.optional() });

const round = z.object({
  id: count,
  /** Calls with no result yet. `position` is the `callId` of the direct call that it is, or belongs to. One that `works` may bring something to tell. */
  calls: z.array(
    z.object({
      callId: count,
      position: count,
      send: z.boolean(),
      names: conversation.optional(),
      serverId: id.optional(),
      works: flag,
    }),
  ),
  privateBy: z.enum(['skip_reply', 'think']).nullable(),
  sent: z.boolean(),
  resent: z.boolean(),
  /** Placed, and not yet released. */
  placed: z.array(placed),
  /** Some of its prose has been released for posting. */
  spoke: z.boolean(),
  /** How many calls were written before its last envelope. */
  callsBeforeEnvelope: count,
  /** The position of the last `channel_open` that chose a place. */
  chosenBy: count,
  announcement: id.nullable(),
});

const ending = z.discriminatedUnion('kind', [
  z.object({ kind: z.enum(['finished', 'round-limit', 'tool-wrapper', 'refused', 'aborted']) }),
  z.object({ kind: z.literal('skipped'), wakeAt: time.nullable() }),
  z.object({ kind: z.literal('asleep'), until: time }),
  z.object({ kind: z.literal('failed'), failure }),
]);

const turn = z.object({
  id,
  silent: z.boolean(),
  /** Whom it answers: those who woke it or have addressed it since, and those of the turn that it carries on. */
  people: z.array(id),
  /** It may hide exchanges that the provider refuses. */
  unsticking: z.boolean(),
  /** The time of the last event that moved it on. */
  at: time,
  dueAt: time.nullable(),
  /** The provider's `Retry-After`, which outlasts the turn. */
  coolUntil: time,
  ending: ending.nullable(),

  /** The route, or the competitors of a held turn, or the one conversation that cannot be reached. */
  candidates: z.array(candidate),
  unroutable: unroutable.nullable(),
  pin: conversation.nullable(),
  /** Sends that silence it: those not known to have failed, since the silence last lifted. */
  sends: count,
  engaged: z.array(z.object({ conversation, allThreads: z.boolean() })),

  round: round.nullable(),
  /** Its streams are numbered from 1. */
  streams: count,
  streaming: z.boolean(),
  /** Its publishes that have not settled. */
  pending: z.array(z.object({ segment: id, stream: count })),
  /** Since the last request. */
  sentTo: z.array(sentTo),

  /** It is the one follow-up that its messages earn. */
  followsUp: z.boolean(),
  /** A tool has given a result since its last send. */
  worked: z.boolean(),
  /** Its last prose was kept private by the model's choice, or was drafted although it may have had something new to tell. */
  lastProse: z.enum(['private', 'lost']).nullable(),
  delivered: z.boolean(),
  again: z.boolean(),
  bounces: z.array(id),

  /** The tool result guard would withdraw something if its present request were refused. */
  guardable: z.boolean(),
  rounds: count,
  /** No call of its next round runs, and there is none after that. */
  lastRound: z.boolean(),
  /** 0 for the agent's own model, and from 1 on, its fallbacks. */
  model: count,
  jitter: count,
  crashes: count,
  rewinds: count,
  /** Remedies tried since the last finished round. */
  tried: z.object({
    retries: count,
    waits: count.optional(),
    refusals: count,
    compactions: count,
    masked: z.boolean(),
    /** A remedy stands that is undone unless a round finishes. */
    onTrial: flag,
    /** All of the history has been summarised. */
    afresh: flag,
  }),
});

const stream = z.object({
  id,
  index: count,
  /** Null while it is open. */
  phase: z.enum(['completed', 'aborted', 'failed']).nullable(),
  owed: z.array(id),
  places: z.array(
    z.object({ place: conversation, segments: z.array(id), chunks: z.enum(['none', 'named', 'unnamed']) }),
  ),
});

/** A draft that the charts may need without being told of it. The others are only in the store. */
const liveDraft = draftFacts.extend({
  /** The resends and queued segments that carry its text. */
  claims: z.array(id),
  /** It is one of the newest bounces, for which `{{unsent}}` can stand. */
  bounce: z.boolean(),
});

/** A background script's call has no round, nor has one with an `approval`. One with no `stage` is running. */
const openCall = z.object({
  roundId: count.nullable(),
  callId: count,
  approval: id.optional(),
  expiresAt: time.optional(),
  stage: z.enum(['awaitingApproval', 'approved']).optional(),
});

const asked = z.object({ item: count, messageId: id.nullable(), person: id, at: time });

export const questionState = z.enum([
  'unread',
  'read',
  'posting',
  'followingUp',
  'retrying',
  'awaitingServer',
  'givenUp',
]);

/** The addressed messages of one conversation that are owed an answer. */
const question = z.object({
  conversation,
  /** Those that the model has been shown, and those that it has not. Oldest first. */
  read: z.array(asked),
  unread: z.array(asked),
  /** Publishes there that were decided after it was read, and have not settled. */
  posts: z.array(id),
  /** Those that the model was told are queued. A later message does not clear them, as it does `posts`. */
  promised: z.array(id).optional(),
  /** One of those has failed, and the model may not have read so. */
  promiseBroken: z.boolean().optional(),
  /** How the last turn that had it ended. */
  after: z.enum(['finished', 'continued', 'silence', 'failed', 'exhausted']),
  /** A post there has failed because its server was away. */
  away: z.boolean(),
  followedUp: z.boolean(),
  apologised: z.boolean(),
  /** When the host will have kept it waiting too long. Null while the model is working on it. */
  lateAt: time.nullable(),
  /** What last held it up. */
  limit: limit.optional(),
  detail: z.string().optional(),
});

export const chartsSnapshot = z.object({
  agent,
  turn: turn
    .extend({
      phase: z.enum(['working', 'suspended', 'settling']),
      route: z.enum(['inferred', 'fallback', 'deliberate', 'held', 'none']),
      envelope: z.enum(['route', 'pinned', 'private', 'failed']),
    })
    .nullable(),
  streams: z.array(stream),
  /** One queue for each server. `attempted`: the first job's request may have left. */
  deliveries: z.array(
    z.object({ queue: z.array(job), stage: z.enum(['attempted', 'opening', 'waiting', 'delayed', 'queued']) }),
  ),
  /** Oldest first. Each list is left out when it is empty. */
  questions: z.array(question.extend({ state: questionState })).optional(),
  drafts: z.array(liveDraft).optional(),
  calls: z.array(openCall).optional(),
});

/** The part of an agent's config that the charts decide by. */
export const chartSettings = z.object({
  proseRouting: z.enum(['locus', 'hybrid', 'explicit', 'disabled']),
  sameRoundThinkTextPolicy: z.enum(['public', 'private']),
  fallback: z.enum(['last-message', 'none']),
  home: conversation.nullable(),
  retry: z.object({ attempts: count, baseDelayMs: count, refusals: count }),
  toolResultGuard: z.boolean(),
  toolWrapperProseGuard: z.boolean(),
  autoRewind: z.boolean(),
  /** A log of format 1 has none of these. */
  apologises: z.boolean().optional(),
  maxRounds: count.optional(),
  fallbackModels: count.optional(),
});

export type ChartsSnapshot = z.infer<typeof chartsSnapshot>;
export type ChartSettings = z.infer<typeof chartSettings>;
export type AgentData = z.infer<typeof agent>;
export type TurnData = z.infer<typeof turn>;
export type StreamData = z.infer<typeof stream>;
export type Candidate = z.infer<typeof candidate>;
export type Continuation = z.infer<typeof continuation>;
export type Waiting = z.infer<typeof waiting>;
export type WakeCause = z.infer<typeof wakeCause>;
export type Round = z.infer<typeof round>;
export type Placed = z.infer<typeof placed>;
export type Fate = z.infer<typeof fate>;
export type Ending = z.infer<typeof ending>;
export type RouteState = NonNullable<ChartsSnapshot['turn']>['route'];
export type DraftReason = z.infer<typeof draftReason>;
export type LiveDraft = z.infer<typeof liveDraft>;
export type OpenCall = z.infer<typeof openCall>;
export type Question = z.infer<typeof question>;
export type QuestionState = z.infer<typeof questionState>;
export type SentTo = z.infer<typeof sentTo>;
