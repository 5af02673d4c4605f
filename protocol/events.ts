/**
 * Everything that an agent's statecharts are told. Events hold kinds, verdicts and references, never words: a
 * `segment` is the id of a text that the agent keeps, and an `item` is a position in the agent's inbox.
 */
import { z } from 'zod';
import { conversation, unroutable } from './conversation.ts';

const id = z.string();
const count = z.number();
const flag = z.literal(true).optional();

export const gateVerdict = z.object({
  behavior: z.enum(['wake', 'store', 'debounce']),
  /** The index of the configured rule that matched, or the default that applied. */
  rule: z.union([
    count,
    z.enum(['own', 'addressed', 'unscoped', 'ambient', 'fork-home', 'brake', 'restore', 'tuned-out']),
  ]),
  debounceMs: count.optional(),
  maxWaitMs: count.optional(),
});

export const itemFacts = z.object({
  item: count,
  messageId: id.nullable(),
  conversation: conversation.nullable(),
  conversational: z.boolean(),
  addressed: z.boolean(),
  sender: z.enum(['person', 'bot', 'self']),
  /** Its author. A message that names none has an empty id. */
  person: id.optional(),
  /** The host's own. It has no author, and no platform knows its id. */
  note: flag,
  /** A note that is another agent's question. */
  asked: flag,
  /** Of the turn that caused a note. */
  people: z.array(id).optional(),
  gate: gateVerdict,
  /** What the gate went by, so that another rule can be tried on a log. A local surface has no server. */
  serverId: id.nullable().optional(),
  tags: z.array(z.string()).optional(),
  /** A silent tick: a wake with nothing to show. */
  tick: flag,
  /** Its sender may replace or retract it while it is unread. */
  coalesced: flag,
  /** It takes the place of an unread item. */
  revision: flag,
});

export const call = z.object({
  /** Its position among the calls of its round. A script's calls follow the direct ones. */
  callId: count,
  /** As it was called, without the server's prefix. The charts derive what it does to the round. */
  tool: id,
  serverId: id.optional(),
  /** The server's `sendTools` names it. */
  configuredSend: flag,
  /** A `drafts` call that resends. */
  resend: flag,
  refusal: z
    .enum(['not-allowed', 'not-for-them', 'unknown-tool', 'invalid', 'cut-off', 'invented-message', 'needs-approval'])
    .optional(),
  /** Of `sleep`, or the self-wake of `skip_reply`. */
  seconds: count.optional(),
  /** The segment that `sleep` announces. */
  announcement: id.optional(),
  /** The verdict on a foreground script. */
  script: z.enum(['harmless', 'might-silence']).optional(),
  /** The channel that a server's tool names. */
  names: conversation.optional(),
  /** The `callId` of the script that made it. */
  parent: count.optional(),
});

const target = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('place'), place: conversation }),
  z.object({ kind: z.enum(['private', 'failed']) }),
]);

/** All or part of a segment is `{{unsent}}`. */
export const unsent = z.enum(['all', 'part']).optional();

/** What is taken out of a model's text, as it is not speech. */
const unspoken = z.enum(['reasoning', 'control-token', 'host-line', 'invented-message']);

/** What a request went without, or was given, so that its provider would take it. */
const remedy = z.enum(['tool-schema', 'tool', 'images', 'reasoning', 'alternation']);

const roundPart = z.discriminatedUnion('type', [
  z.object({ type: z.literal('segment'), segment: id, unsent }),
  /** `segment` is the body, or null when that is empty. `again` is a lone `!`. */
  z.object({ type: z.literal('envelope'), segment: id.nullable(), unsent, target, again: flag }),
  /** A segment that begins or ends with a word such as NO_REPLY. */
  z.object({ type: z.literal('silence'), segment: id }),
  z.object({ type: z.literal('call'), call }),
]);

/** A draft without its text. `doubts` counts the attempts that may have posted it. */
export const draftFacts = z.object({
  id,
  state: z.enum(['held', 'unconfirmed', 'delivered', 'dismissed']),
  doubts: count,
  /** A draft whose text is part of this one. */
  includes: id.optional(),
});

/** The draft whose text a segment carries, by a resend or by `{{unsent}}`. */
const carried = z.object({
  /** Null when `{{unsent}}` stands for nothing. */
  draftId: id.nullable(),
  /** The segment has no other text. */
  whole: z.boolean(),
  confirmDuplicate: flag,
  /** That draft was on its way already, so this segment must not be posted. */
  busy: flag,
});

/** The terms on which a channel posts each key once. `maxLength` is kept, so that a key always goes with the same text. */
const keyed = z.object({ key: id, forMs: count, maxLength: count.optional() });

export const job = z.object({
  segment: id,
  place: conversation,
  source: z.enum(['prose', 'announcement', 'tool', 'resend', 'apology', 'approval', 'program']),
  /** The approval that it asks for. */
  approval: id.optional(),
  /** Which of the configured lines an apology is. Its segment has no text. */
  line: z.enum(['delayed', 'failed']).optional(),
  /** Null for an operator's resend and a background script's publish. */
  turnId: id.nullable(),
  /** Only prose has one. */
  streamId: id.nullable(),
  carries: carried.optional(),
  /** Those whom its turn answered, for the wake that prose earns if its server is away. */
  people: z.array(id).optional(),
  replyTo: id.optional(),
  /** Those that have yet to be posted, each as a part of its own, after the text. */
  files: z.array(id).optional(),
  /** How many of its parts have been posted. Its segment then has only the rest of the text. */
  parts: count.optional(),
  /** It began as a resend that was confirmed as a possible duplicate, so its rest may have been posted before. */
  mayExist: flag,
  /** The call that asked for it, if that call has posted nothing else. */
  call: id.optional(),
  /** It takes so long that its tool has answered that it is queued. */
  promised: flag,
  keyed: keyed.optional(),
  /** What has happened to its present part. */
  tries: z
    .object({
      /** When the first try began that may have posted it. */
      firstAt: count.optional(),
      /** How many have ended without settling that one. */
      doubts: count.optional(),
      firstDeferredAt: count.optional(),
      notBefore: count.optional(),
    })
    .optional(),
});

export const failure = z.object({
  kind: z.enum(['transient', 'too-long', 'rejected', 'fatal']),
  detail: z.string(),
  retryAfterMs: count.optional(),
  busy: flag,
});

export const usage = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadTokens: count,
  cacheWriteTokens: count,
});

export const limit = z.enum(['tokensPerDay', 'turnsPerPersonPerHour']);

/** What the next request would show the model. */
const showing = {
  /** The newest unread item, or 0 when there is none. */
  through: count,
  /** Items up to there that woke the agent, and stay unread for a later request. */
  left: z.array(count).optional(),
  /** The authors of those that woke the agent or address it. */
  people: z.array(id).optional(),
  /** The request would pass the budget, and there is something to compact. */
  overBudget: z.boolean(),
  /** The model has yet to answer some tool result. */
  afterResults: flag,
  /** For the record, when some unread items are only counted: the ones that are shown. */
  only: z.array(count).optional(),
};

const arrival = z.object({ conversation, addressed: z.boolean(), messageId: id.nullable(), item: count });
const delivery = { serverId: id, segment: id };
/** `chunks`: whether the server takes chunks there, and whether they name the root as the publish did. */
const confirmed = { ...delivery, messageId: id.nullable(), chunks: z.enum(['none', 'named', 'unnamed']) };
const round = {
  roundId: count,
  parts: z.array(roundPart),
  usage,
  /** Its text holds a tool call. */
  wrapper: flag,
  /** It hit the token limit. */
  truncated: flag,
  removed: z.array(unspoken).optional(),
  remedies: z.array(remedy).optional(),
};
/** The drafts that an event names and those that they include, as the store has them. */
const known = z.array(draftFacts);

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

export const agentEvent = z.discriminatedUnion('type', [
  /** `removed` are unread items that have been replaced or retracted, and `withdrawn` those of them that had woken the agent. */
  event('admitted', {
    items: z.array(itemFacts),
    removed: z.array(count).optional(),
    withdrawn: z.array(itemFacts).optional(),
  }),
  event('turn-start', {
    turnId: id,
    unroutable: z.array(z.object({ conversation, why: unroutable })),
    ...showing,
  }),
  event('bounces-settled', {}),
  /** An `ask` on this surface has been rejected with its turn's failure. */
  event('caller-told', { conversation }),
  /** In place of `turn-start` or `boundary`: a cap in `limits` allows no request now. */
  event('limit-reached', { limit, until: count }),
  /** A later request of the turn is being put together. `arrivals` are its new conversational items. `repeats` is how often the newest calls have been made, with the same results. */
  event('boundary', { arrivals: z.array(arrival), repeats: count.optional(), ...showing }),

  /** A round has ended, with no call or with some. */
  event('round-ended', round),
  event('tool-calls', round),
  event('round-refused', { usage }),
  event('round-failed', {
    failure,
    compactable: z.boolean(),
    /** The history holds something that the model wrote. */
    hasPast: flag,
    /** From 0 to 1. It shortens the delays that follow, so that agents that failed together do not retry together. */
    jitter: count.optional(),
  }),
  event('compacted', {}),

  /** A script has called a tool. A background script has no round. */
  event('tool-called', { roundId: count.nullable(), call }),
  /** `failed` is known; `doubt` may have taken effect. `chosen` is the place that `channel_open` selected. */
  event('tool-result', {
    roundId: count.nullable(),
    callId: count,
    outcome: z.enum(['ok', 'failed', 'doubt']),
    chosen: conversation.optional(),
    /** A call that ran once approved is known by this alone. */
    approval: id.optional(),
  }),
  event('approval-requested', { approval: id, tool: id, expiresAt: count }),
  event('approval-answered', { approval: id, approved: z.boolean(), person: id }),
  /** A running host has its tool at hand. A command on a stopped store has not. */
  event('approval-ready', { approval: id }),
  event('script-settled', { roundId: count, callId: count }),
  event('script-started', { scriptId: id }),
  event('script-woke', { scriptId: id }),
  event('script-ended', { scriptId: id, wakes: z.boolean() }),

  event('publish-requested', { job }),
  /** The channel posts each key once, so this job is given one before its first attempt. */
  event('publish-keyed', { ...delivery, keyed }),
  event('publish-confirmed', confirmed),
  /** More is to come. `part` is the segment that has the text of this one, unless it was a file. */
  event('part-confirmed', { ...confirmed, part: id.nullable() }),
  /** Nothing was posted, and the server has said when to try again. */
  event('publish-deferred', { ...delivery, detail: z.string(), retryAfterMs: count }),
  event('publish-failed', { ...delivery, detail: z.string(), away: flag }),
  event('publish-unknown', { ...delivery, detail: z.string() }),
  event('channel-closed', delivery),
  event('server-away', delivery),
  event('channel-ready', delivery),
  event('server-back', { serverId: id }),

  /** Claims the drafts for one resend, all or none. Each is then published in turn, until `resend-ended`. */
  event('resend-requested', { claim: id, draftIds: z.array(id), confirmDuplicate: z.boolean(), known }),
  event('resend-ended', { claim: id }),
  event('dismiss-requested', { draftId: id, known }),
  /** The receipt of an attempt that had been given up as unknown. A log of format 1 has no `about`. */
  event('receipt-late', {
    segment: id,
    outcome: z.enum(['delivered', 'failed']),
    about: z
      .object({ draftId: id, known, place: conversation, messageId: id.nullable(), detail: z.string().optional() })
      .optional(),
  }),

  /** `due` is the time that the timer was set for, if the clock has since been set back to before that. */
  event('deadline', { due: count.optional() }),
  event('nudge', {}),
  event('abort', {}),
  event('pause', {}),
  event('resume', {}),
  event('unstick', {}),
  /** An undo or a checkout: the history goes to the end of that turn. With no id, to before the first that is recorded. */
  event('checkout', { turn: count, turnId: id.nullable() }),
  /** The host is stopping: work ends, and queued speech may still settle. */
  event('stop', {}),
  /** The stop's time is up. */
  event('halt', {}),
  /** The charts were rebuilt with work under way. `streamId` is for prose that outlived its own stream. */
  event('restored', { streamId: id, crashed: z.boolean() }),
]);

export type AgentEvent = z.infer<typeof agentEvent>;
export type EventOf<Type extends AgentEvent['type']> = Extract<AgentEvent, { type: Type }>;
export type GateVerdict = z.infer<typeof gateVerdict>;
export type ItemFacts = z.infer<typeof itemFacts>;
export type Call = z.infer<typeof call>;
export type RoundPart = z.infer<typeof roundPart>;
export type Unspoken = z.infer<typeof unspoken>;
export type Remedy = z.infer<typeof remedy>;
export type Arrival = z.infer<typeof arrival>;
export type Limit = z.infer<typeof limit>;
export type Job = z.infer<typeof job>;
export type RoundEvent = EventOf<'round-ended' | 'tool-calls'>;
export type DraftFacts = z.infer<typeof draftFacts>;
export type Carried = z.infer<typeof carried>;

export const isRound = (event: AgentEvent): event is RoundEvent =>
  event.type === 'round-ended' || event.type === 'tool-calls';

export const isOpen = (draft: DraftFacts | undefined): boolean =>
  draft?.state === 'held' || draft?.state === 'unconfirmed';

/** The host's own words are nobody's answer, and never become a draft. */
export const isHostLine = ({ source }: Job): boolean => source === 'apology' || source === 'approval';
