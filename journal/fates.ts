/** What has become of each line, as `why` tells it but in one sentence. */
import { familyOf } from '../protocol/agent-id.ts';
import { inline, sameConversation } from '../protocol/conversation.ts';
import type { ApprovalState, EffectOf } from '../protocol/effects.ts';
import type { Mention } from '../protocol/operator.ts';
import type { Entry } from '../protocol/search.ts';
import type { Line } from '../store/search/line-reader.ts';
import type { DraftStates } from './draft-states.ts';
import { stepsBackFrom, stepsFrom } from './pages.ts';
import { GATED, QUESTION_STATES } from './story/describe-effect.ts';
import type { MessageStory } from './story/message.ts';
import { describeCauses } from './story/phrases.ts';
import type { TurnStory, Verdict } from './story/story.ts';
import { readTurn } from './story/turn-reader.ts';
import { describeVerdict, verdictOnReceipt, verdictOnRequest, withDraft } from './story/verdict.ts';
import { stepsOfTurn } from './turns.ts';
import { storyOf, type Reader } from './why.ts';

type Fate = Pick<Entry, 'fate' | 'mood'> & Partial<Entry>;

const MOODS: Record<Verdict['fate'], Entry['mood']> = {
  pending: 'waiting',
  published: 'done',
  private: 'silent',
  drafted: 'failed',
  withheld: 'failed',
  dismissed: 'silent',
  failed: 'failed',
};
const QUESTION_MOODS: Partial<Record<string, Entry['mood']>> = {
  answered: 'done',
  declined: 'silent',
  givenUp: 'failed',
};

const APPROVALS: Record<ApprovalState, [string, Entry['mood']]> = {
  awaitingApproval: ['waits for approval', 'waiting'],
  approved: ['is approved, and has yet to run', 'waiting'],
  running: ['is approved, and running', 'waiting'],
  finished: ['was approved, and has run', 'done'],
  denied: ['was denied', 'silent'],
  expired: ['got no answer in time', 'failed'],
  inDoubt: ['was approved, and may or may not have run', 'failed'],
};

const READINGS = {
  shown: 'the agent has read it since',
  left: 'it was left for a later request, as more was unread than one shows',
  counted: 'it was only counted, as more was unread than a request shows',
  withdrawn: 'it was replaced or retracted before the agent read it',
};
const PARKED: Partial<Record<string, string>> = { paused: 'paused', asleep: 'asleep', coolingDown: 'cooling down' };

/** How many steps before its receipt a post's text is looked for. An erasure may have taken it. */
const LONGEST_DELIVERY = 10_000;

const EXPIRED: Fate = { fate: 'Its steps have expired.', mood: 'silent' };

const sentence = (text: string) => `${text[0]!.toUpperCase()}${text.slice(1).replace(/\.$/, '')}.`;
const turnOf = (turn: TurnStory | undefined) =>
  turn && { id: turn.turnId, seq: turn.started.seq, end: turn.ended?.seq };

function postedOf({ fate, draft, parts }: Verdict): Entry['posted'] {
  if (fate === 'published') return draft ? 'later' : 'yes';
  if (fate === 'pending') return 'not yet';
  return parts ? 'partly' : draft?.unconfirmed ? 'maybe' : 'never';
}

function outcomeOf({ segments, ended }: TurnStory, name = 'its turn'): Fate {
  const last = segments.findLast(({ fate }) => fate === 'published') ?? segments.at(-1);
  const kind = ended?.ending.kind;
  const mood = !ended
    ? 'waiting'
    : kind === 'failed' || kind === 'refused'
      ? 'failed'
      : last
        ? MOODS[last.fate]
        : 'silent';
  if (!ended) return { mood, fate: sentence(`${name} has not ended`) };
  if (!last) return { mood, fate: sentence(`${name} wrote nothing: ${ended.text}`) };
  return { mood, fate: sentence(`what ${name} wrote was ${describeVerdict(last)}`) };
}

/** An answer that was lost matters more than the silence of a turn that came after it. */
function outcomeOfAll(turns: TurnStory[]): Fate | undefined {
  const [wrote, last] = [turns.findLast(({ segments }) => segments.length > 0), turns.at(-1)];
  if (!wrote || wrote === last) return last && outcomeOf(last);
  const later = outcomeOf(last!, 'a later turn');
  return { mood: later.mood, fate: `${outcomeOf(wrote).fate} ${later.fate}` };
}

/** A question that has ended with no answer may have one in a draft, and that may have been resent since. */
function moodOfQuestion({ question, turns, facts }: MessageStory): Entry['mood'] {
  const mood = QUESTION_MOODS[question!.state] ?? 'waiting';
  if (mood === 'done' || mood === 'waiting') return mood;
  const drafts = turns.flatMap(({ segments }) => segments).filter(({ draft }) => draft);
  if (drafts.some(({ fate, place = null }) => fate === 'published' && sameConversation(place, facts.conversation)))
    return 'done';
  return drafts.some(({ fate }) => fate === 'drafted') ? 'failed' : mood;
}

/** It names no time, which whoever shows it may write in their own way. */
function describeReading(reading: MessageStory['reading']): string {
  if (reading.state !== 'unread') return READINGS[reading.state];
  const parked = PARKED[reading.agentState];
  const cause = reading.running === false ? 'the host is not running' : parked && `it is ${parked}`;
  return `the agent has not read it yet${cause ? `: ${cause}` : ''}`;
}

function fateOfStory(story: MessageStory): Fate {
  const { reading, question, decision, turns } = story;
  const outcome = outcomeOfAll(turns);
  // Of all the ways to decline a question, the turn's outcome then names the one.
  const wasSkipped = question?.state === 'declined' && turns.at(-1)?.ended?.ending.kind === 'skipped';
  const wakes = decision === 'wake' || decision === 'debounce';
  const hindrance = question && question.state !== 'answered' && (question.limit ?? question.detail);
  const parts = [
    question && `the question ${wasSkipped ? 'was declined' : QUESTION_STATES[question.state]}`,
    !wakes && `it was ${GATED[decision]}, and woke nobody`,
    (!wakes || !outcome) && describeReading(reading),
    // The turn that happens to read an overheard message is not its answer.
    wakes && outcome?.fate,
    hindrance && !outcome?.fate.includes(hindrance) && `last held up by: ${inline(hindrance, 300)}`,
  ];
  const mood = question
    ? moodOfQuestion(story)
    : !wakes || reading.state === 'withdrawn'
      ? 'silent'
      : (outcome?.mood ?? 'waiting');
  return { fate: parts.flatMap((part) => (part ? sentence(part) : [])).join(' '), mood, wakes, turn: turnOf(turns[0]) };
}

/** It is never kept as a draft. */
function fateOfApology(receipt: EffectOf<'settled'>): Fate {
  const verdict = verdictOnReceipt(receipt, 'the host apologised');
  const { cause, messageId } = verdict;
  const isDone = verdict.fate === 'published';
  const fate = sentence(isDone ? describeVerdict(verdict) : `the host apologised, but ${cause}`);
  return { fate, mood: isDone ? 'done' : 'failed', posted: postedOf(verdict), apology: receipt.job.line, messageId };
}

/** Tells the fates of one page of lines, reading each turn once. */
export class Fates {
  readonly #turns = new Map<string, TurnStory | undefined>();

  constructor(
    private readonly reader: Reader,
    private readonly drafts: DraftStates,
  ) {}

  async entryOf(found: Line, shown: Mention['shown']): Promise<Entry> {
    const line = found.kind === 'receipt' ? await this.#postOf(found) : found;
    const { kind, id, agent, seq, at, conversation, text, facts } = line;
    const author = kind === 'message' ? line.author : familyOf(agent);
    const base = {
      id,
      agent,
      seq,
      at,
      conversation,
      author,
      person: facts?.person,
      text,
      ...(facts?.note && { note: true as const }),
    };
    return { kind: kind === 'receipt' ? 'post' : kind, ...base, ...(await this.#fateOf(line, shown)) };
  }

  async #fateOf(line: Line, shown: Mention['shown']): Promise<Fate> {
    const { kind, agent, seq, id, facts } = line;
    if (kind === 'approval') return this.#fateOfApproval(line);
    if (kind === 'message') {
      const story = await storyOf(
        this.reader,
        { agent, item: facts!.item, admitted: seq, shown },
        id ?? '',
        this.drafts,
      );
      return story ? fateOfStory(story) : EXPIRED;
    }
    const turn = await this.#turnAt(agent, line.lead);
    if (kind !== 'turn') return this.#fateOfPost(line, turn);
    if (!turn) return EXPIRED;
    const { fate, mood } = outcomeOf(turn);
    return { fate: `Woken by ${describeCauses(turn.causes)}. ${fate}`, mood, turn: turnOf(turn) };
  }

  async #fateOfPost(line: Line, turn: TurnStory | undefined): Promise<Fate> {
    const segment = turn?.segments.findLast(({ id }) => id === line.id);
    const written = segment ?? (await this.#verdictOutsideTurn(line));
    if (!written) return EXPIRED;
    if ('outcome' in written) return fateOfApology(written);
    const draft = written.draft && (await this.drafts.find(line.agent, written.draft.id));
    const verdict = withDraft(written, draft);
    const now = draft && verdict.fate === 'drafted' ? ` Draft ${draft.id} is now ${draft.state}.` : '';
    return {
      fate: sentence(describeVerdict(verdict)) + now,
      mood: MOODS[verdict.fate],
      // A dismissal ends a draft, but not the doubt about it.
      posted: postedOf(verdict.fate === 'dismissed' ? { ...verdict, draft: written.draft } : verdict),
      turn: segment && turnOf(turn),
      messageId: verdict.messageId,
      draftId: verdict.draft?.id,
    };
  }

  /** Of a program's post, an operator's resend, or one of the host's own lines. An apology has only its receipt. */
  async #verdictOutsideTurn({ agent, seq, id }: Line): Promise<Verdict | EffectOf<'settled'> | undefined> {
    let verdict: Verdict | undefined;
    for await (const { event, effects } of stepsFrom(this.reader, agent, seq)) {
      if (event.type === 'publish-requested' && event.job.segment === id) {
        verdict = verdictOnRequest(event.job);
        if (event.job.source === 'approval') verdict.cause = 'a call needed approval';
        if (event.job.source === 'resend') verdict.cause = 'a draft was resent';
      }
      for (const effect of effects) {
        if (effect.type !== 'settled' || effect.job.segment !== id) continue;
        return effect.job.line ? effect : verdictOnReceipt(effect, verdict?.cause ?? 'a turn wrote it');
      }
      if (!verdict) return;
    }
    return verdict;
  }

  async #fateOfApproval({ agent, seq, lead, id }: Line): Promise<Fate> {
    let state: ApprovalState = 'awaitingApproval';
    for await (const { effects } of stepsFrom(this.reader, agent, seq)) {
      for (const effect of effects) if (effect.type === 'approval' && effect.approval === id) state = effect.state;
      if (APPROVALS[state][1] !== 'waiting') break;
    }
    const [fate, mood] = APPROVALS[state];
    return { fate: `The call ${fate}.`, mood, turn: turnOf(await this.#turnAt(agent, lead)) };
  }

  /** The post that a receipt is for. */
  async #postOf(receipt: Line): Promise<Line> {
    for await (const { seq, at, words } of stepsBackFrom(this.reader, receipt.agent, receipt.seq)) {
      const text = words?.[receipt.id!];
      if (text !== undefined) return { ...receipt, seq, lead: seq, at, text };
      if (receipt.seq - seq > LONGEST_DELIVERY) break;
    }
    return receipt;
  }

  async #turnAt(agent: string, seq: number): Promise<TurnStory | undefined> {
    const key = `${seq} ${agent}`;
    if (!this.#turns.has(key)) {
      const steps = await stepsOfTurn(this.reader, agent, seq);
      this.#turns.set(key, steps.length > 0 ? readTurn(steps) : undefined);
    }
    return this.#turns.get(key);
  }
}
