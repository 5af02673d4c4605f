import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Step } from '../../protocol/journal.ts';
import type { JournalReader } from '../../protocol/operator.ts';
import { stepsBackFrom, stepsFrom } from '../pages.ts';
import { isChosen } from '../select.ts';
import type { MessageStory } from '../story/message.ts';
import { why } from '../why.ts';

/** On each side of the message. A busy resident may never be idle, and a test must stay readable. */
const MOST_STEPS = 500;

const ranOutOfWork = ({ effects, states }: Step) =>
  states.agent === 'idle' && effects.some(({ type }) => type === 'idle');

const wakes = ({ effects }: Step) =>
  effects.some((effect) => effect.type === 'gated' && effect.decisions.some((decision) => decision !== 'store'));

const isBusy = ({ states: { agent, turn, deliveries, calls = [] }, event }: Step) =>
  Boolean(turn ?? deliveries) ||
  agent === 'starting' ||
  calls.some((state) => ['awaitingApproval', 'approved', 'running'].includes(state)) ||
  (event.type === 'tool-result' && event.approval !== undefined);

async function storiesOf(reader: JournalReader, messageId: string, agent?: string): Promise<MessageStory[]> {
  const chosen = (await why(reader, messageId)).filter((story) => isChosen(story.agent, agent));
  const own = chosen.filter((story) => story.agent === agent);
  const stories = own.length > 0 ? own : chosen;
  const id = JSON.stringify(messageId);
  const hearers = [...new Set(stories.map((story) => story.agent))];
  if (hearers.length === 0) {
    const whose = agent === undefined ? "No agent's journal has a" : `The journal of ${inline(agent)} has no`;
    throw new Refused(`${whose} message with the id ${id}. It may have expired (see retentionDays).`);
  }
  if (hearers.length > 1)
    throw new Refused(`Several agents got a message ${id}. Choose with --agent: ${inline(hearers.join(', '), 1000)}.`);
  if (stories.some(({ facts }) => facts.serverId === null || facts.note))
    throw new Refused(`The message ${id} did not come from a server, and only a server's messages can be played.`);
  return stories;
}

/**
 * The steps around a message: from the first wake since its agent last ran out of work, until the turns that read it
 * have ended and their speech has settled.
 */
export async function stretchAround(
  reader: JournalReader,
  messageId: string,
  wanted?: string,
): Promise<{ steps: Step[]; isCut: boolean }> {
  const stories = await storiesOf(reader, messageId, wanted);
  const { agent } = stories[0]!;
  const first = Math.min(...stories.map(({ arrived }) => arrived.seq));
  const last = Math.max(
    ...stories.flatMap(({ arrived, turns }) => [arrived.seq, ...turns.map(({ ended }) => ended?.seq ?? Infinity)]),
  );

  const before: Step[] = [];
  for await (const step of stepsBackFrom(reader, agent, first - 1)) {
    if (ranOutOfWork(step) || before.push(step) === MOST_STEPS) break;
  }
  const after: Step[] = [];
  for await (const step of stepsFrom(reader, agent, first)) {
    if (after.push(step) === MOST_STEPS || (step.seq >= last && !isBusy(step))) break;
  }
  const earlier = before.slice(0, before.findLastIndex(wakes) + 1).reverse();
  return {
    steps: [...earlier, ...after],
    isCut: after.length === MOST_STEPS || (before.length === MOST_STEPS && earlier.length > 0),
  };
}
