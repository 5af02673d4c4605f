import { showsItem, withdrawsItem, type MessageStory } from '../../machines/story/message.ts';
import { startsTurn } from '../../machines/story/turn-reader.ts';
import { readTurn, type TurnStory } from '../../machines/story/turn.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Step } from '../../protocol/journal.ts';
import type { Draft, JournalReader, Mention, Operator } from '../../protocol/operator.ts';
import type { WakeCause } from '../../protocol/snapshot.ts';
import { stepsBackFrom, stepsFrom } from './pages.ts';
import { stepsOfTurn } from './turns.ts';

/** A store also knows the present: each draft's state, and when a sleep ends. A file does not. */
type Reader = JournalReader & Partial<Pick<Operator, 'draft' | 'status'>>;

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

async function turnsFrom(reader: Reader, agent: string, first: number): Promise<Pick<MessageStory, 'turns' | 'more'>> {
  const turns: TurnStory[] = [];
  let seq: number | undefined = first;
  while (seq !== undefined && turns.length < MOST_TURNS) {
    const steps = await stepsOfTurn(reader, agent, seq);
    if (steps.length === 0) return { turns, more: false };
    turns.push(readTurn(steps));
    seq = await sequelOf(reader, turns.at(-1)!);
  }
  return { turns, more: seq !== undefined };
}

async function draftsOf(reader: Reader, turns: TurnStory[]): Promise<Draft[]> {
  const ids = new Set(turns.flatMap(({ segments }) => segments.flatMap(({ id, draft }) => (draft ? [id] : []))));
  const drafts: Draft[] = [];
  for (const id of ids) {
    const draft = await reader.draft?.(id).catch((error: unknown) => {
      if (!(error instanceof Refused)) throw error;
    });
    if (draft) drafts.push(draft);
  }
  return drafts;
}

async function whyUnread(reader: Reader, { agent, item, admitted }: Mention): Promise<MessageStory['reading']> {
  let last = admitted;
  for await (const step of stepsFrom(reader, agent, admitted + 1)) {
    if (withdrawsItem(step, item)) return { state: 'withdrawn', seq: step.seq, at: step.at };
    if (showsItem(step, item)) return { state: 'passed-over', seq: step.seq, at: step.at };
    last = step.seq;
  }
  let agentState = 'stopped';
  for await (const { states } of stepsBackFrom(reader, agent, last)) {
    if ((agentState = states.agent) !== 'stopped') break;
  }
  const status = await reader.status?.();
  const until = status?.agents.find(({ name }) => name === agent)?.until;
  return { state: 'unread', agentState, until, running: status?.running };
}

async function stepAt(reader: Reader, agent: string, seq: number): Promise<Step | undefined> {
  return (await reader.steps(agent, seq, 1)).find((step) => step.seq === seq);
}

async function tell(reader: Reader, messageId: string, mention: Mention): Promise<MessageStory[]> {
  const { agent, item, admitted, shown } = mention;
  const step = await stepAt(reader, agent, admitted);
  if (step?.event.type !== 'admitted') return [];
  const index = step.event.items.findIndex((facts) => facts.item === item);
  const facts = step.event.items[index];
  const decision = step.effects.find((effect) => effect.type === 'gated')?.decisions[index];
  if (!facts || !decision) return [];

  const showing = shown && (await stepAt(reader, agent, shown.seq));
  const { turns, more } = shown ? await turnsFrom(reader, agent, shown.turn) : { turns: [], more: false };
  const reading: MessageStory['reading'] = showing
    ? { state: 'shown', seq: showing.seq, at: showing.at, midTurn: !startsTurn(showing) }
    : await whyUnread(reader, mention);
  const arrived = { seq: step.seq, at: step.at, agentState: step.states.agent };
  const text = step.words?.[`item:${item}`];
  const drafts = await draftsOf(reader, turns);
  return [{ agent, messageId, text, facts, arrived, decision, reading, turns, more, drafts }];
}

/**
 * What became of a message: one story for each agent that got it, and for each revision or other message with its id.
 * Empty when the id is unknown or has expired.
 */
export async function why(reader: Reader, messageId: string): Promise<MessageStory[]> {
  const stories: MessageStory[] = [];
  for (const mention of await reader.mentions(messageId)) stories.push(...(await tell(reader, messageId, mention)));
  return stories;
}
