import { asks } from '../machines/live-questions.ts';
import { sameConversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Step } from '../protocol/journal.ts';
import type { Draft, JournalReader, Mention, Operator } from '../protocol/operator.ts';
import type { WakeCause } from '../protocol/snapshot.ts';
import { DraftStates } from './draft-states.ts';
import { pages, stepsBackFrom, stepsFrom } from './pages.ts';
import { withdrawsItem, type MessageStory } from './story/message.ts';
import type { TurnStory } from './story/story.ts';
import { readTurn, startsTurn } from './story/turn-reader.ts';
import { stepsOfTurn } from './turns.ts';

/** A store also knows the present: each draft's state, and when a sleep ends. A file does not. */
export type Reader = JournalReader & Partial<Pick<Operator, 'draft' | 'status'> & Shortcuts>;

/** What a store's own rows say at once, where the journal would have to be read to its end. */
interface Shortcuts {
  /** An item that was withdrawn is gone. */
  hasItem(agent: string, item: number): boolean;
  /** The question that is still open or given up, if this is its newest message. */
  openQuestion(agent: string, facts: MessageStory['facts']): MessageStory['question'];
}

const CARRY_ON: readonly WakeCause[] = ['re-arm', 'unstick', 'bounce', 'follow-up', 'again', 'reconnect'];
/** While a provider is down, every turn carries on the one before. */
const MOST_TURNS = 10;

/** The start of the turn that carries on this one, if there is one yet. A silent tick may come between them. */
async function sequelOf(reader: Reader, { agent, ended, segments }: TurnStory): Promise<number | undefined> {
  if (!ended) return;
  const leftWork = ['failed', 'refused'].includes(ended.ending.kind) || segments.some(({ draft }) => draft);
  for await (const step of stepsFrom(reader, agent, ended.seq)) {
    if (!leftWork && step.states.agent === 'idle') return;
    const causes = step.effects.find((effect) => effect.type === 'turn-started')?.causes;
    if (step.seq === ended.seq || !causes) continue;
    if (causes.some((cause) => CARRY_ON.includes(cause))) return step.seq;
    if (causes.some((cause) => cause !== 'tick')) return;
  }
}

async function turnsFrom(reader: Reader, agent: string, seq?: number): Promise<Pick<MessageStory, 'turns' | 'more'>> {
  const turns: TurnStory[] = [];
  while (seq !== undefined && turns.length < MOST_TURNS) {
    const steps = await stepsOfTurn(reader, agent, seq);
    if (steps.length === 0) return { turns, more: false };
    turns.push(readTurn(steps));
    seq = await sequelOf(reader, turns.at(-1)!);
  }
  return { turns, more: seq !== undefined };
}

async function draftsOf(reader: Reader, turns: TurnStory[]): Promise<Draft[] | undefined> {
  if (!reader.draft) return;
  const ids = new Set(turns.flatMap(({ segments }) => segments.flatMap(({ id, draft }) => (draft ? [id] : []))));
  const drafts: Draft[] = [];
  for (const id of ids) {
    try {
      drafts.push(await reader.draft(id));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }
  return drafts;
}

async function stepAt(reader: Reader, agent: string, seq: number): Promise<Step | undefined> {
  return (await reader.steps(agent, seq, 1)).find((step) => step.seq === seq);
}

type Admission = Mention & Pick<MessageStory, 'facts' | 'decision'> & { step: Step };

async function admissionOf(reader: Reader, mention: Mention): Promise<Admission | undefined> {
  const step = await stepAt(reader, mention.agent, mention.admitted);
  if (step?.event.type !== 'admitted') return;
  const index = step.event.items.findIndex(({ item }) => item === mention.item);
  const facts = step.event.items[index];
  const decision = step.effects.find((effect) => effect.type === 'gated')?.decisions[index];
  return facts && decision && { ...mention, step, facts, decision };
}

/** The step that took an item back before it was shown. */
async function withdrawalOf(
  reader: Reader,
  { agent, item, admitted, shown, facts }: Admission,
): Promise<Step | undefined> {
  if (!facts.coalesced || reader.hasItem?.(agent, item)) return;
  for await (const page of pages(reader, agent, admitted + 1, shown?.seq ?? Infinity)) {
    const step = page.find((each) => withdrawsItem(each, item));
    if (step) return step;
  }
}

async function whyUnread(reader: Reader, agent: string): Promise<MessageStory['reading']> {
  const last = (await reader.spans()).find((span) => span.agent === agent)?.last ?? 0;
  let agentState = 'stopped';
  for await (const { states } of stepsBackFrom(reader, agent, last)) {
    if ((agentState = states.agent) !== 'stopped') break;
  }
  const status = await reader.status?.();
  const until = status?.agents.find(({ name }) => name === agent)?.until;
  return { state: 'unread', agentState, until, running: status?.running };
}

async function readingOf(reader: Reader, admission: Admission): Promise<MessageStory['reading']> {
  const { agent, item, shown } = admission;
  const withdrawal = await withdrawalOf(reader, admission);
  if (withdrawal) return { state: 'withdrawn', seq: withdrawal.seq, at: withdrawal.at };
  const step = shown && (await stepAt(reader, agent, shown.seq));
  if (step && 'left' in step.event && step.event.left?.includes(item))
    return { state: 'left', seq: step.seq, at: step.at };
  if (step && 'only' in step.event && step.event.only?.includes(item) === false)
    return { state: 'counted', seq: step.seq, at: step.at };
  return step ? { state: 'shown', seq: step.seq, at: step.at, midTurn: !startsTurn(step) } : whyUnread(reader, agent);
}

/** The last that the journal says of the question that a message asked. */
async function questionOf(
  reader: Reader,
  { agent, item, admitted, facts, decision }: Admission,
): Promise<MessageStory['question']> {
  if (!asks(facts, decision)) return undefined;
  const open = reader.openQuestion?.(agent, facts);
  if (open) return open;
  let last: MessageStory['question'] = { state: 'unread', apologies: [] };
  for await (const { effects } of stepsFrom(reader, agent, admitted)) {
    for (const effect of effects) {
      if (effect.type === 'settled' && sameConversation(effect.job.place, facts.conversation)) {
        const { line } = effect.job;
        // An earlier question's last apology may settle after this one was asked.
        if (line === 'delayed' || (line && last.state === 'givenUp'))
          last.apologies.push({ line, outcome: effect.outcome });
      }
      if (effect.type !== 'question' || !sameConversation(effect.conversation, facts.conversation)) continue;
      const { state, limit, detail } = effect;
      if (last.state === 'givenUp' && state === 'unread') return last;
      if (effect.item < item && state !== 'unread') continue;
      last = { state, limit, detail, apologies: last.apologies };
      if (state === 'answered' || state === 'declined') return last;
    }
  }
  return last;
}

/** What became of one agent's copy of a message. Undefined if its step has expired. */
export async function storyOf(
  reader: Reader,
  mention: Mention,
  messageId: string,
  states: DraftStates,
): Promise<MessageStory | undefined> {
  const admission = await admissionOf(reader, mention);
  if (!admission) return;
  const { agent, item, shown, step, facts, decision } = admission;
  const reading = await readingOf(reader, admission);
  const { turns: written, more } = await turnsFrom(reader, agent, reading.state === 'shown' ? shown?.turn : undefined);
  const turns = await Promise.all(written.map((turn) => states.update(turn)));
  const arrived = { seq: step.seq, at: step.at, agentState: step.states.agent };
  const text = step.words?.[`item:${item}`];
  const drafts = await draftsOf(reader, turns);
  const question = reading.state === 'withdrawn' ? undefined : await questionOf(reader, admission);
  return { agent, messageId, text, facts, arrived, decision, reading, turns, more, question, drafts };
}

/**
 * What became of a message: one story for each agent that got it, and for each revision or other message with its id.
 * Empty when the id is unknown or has expired.
 */
export async function why(reader: Reader, messageId: string): Promise<MessageStory[]> {
  const stories: (MessageStory | undefined)[] = [];
  const states = new DraftStates(reader);
  for (const mention of await reader.mentions(messageId))
    stories.push(await storyOf(reader, mention, messageId, states));
  return stories.filter((story) => story !== undefined);
}
