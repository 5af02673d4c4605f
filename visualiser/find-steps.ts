/** Steps that the journal has no index for, found by their time. */
import { placeOfAsker } from '../actors/agent/peers.ts';
import { stepsBackFrom } from '../journal/pages.ts';
import { readTurn, startsTurn } from '../journal/story/turn-reader.ts';
import { stepsOfTurn } from '../journal/turns.ts';
import { familyOf } from '../protocol/agent-id.ts';
import { Refused } from '../protocol/errors.ts';
import type { Draft, JournalReader, JournalSpan } from '../protocol/operator.ts';
import type { ChatApi, StepAddress } from './chat-views.ts';

/** Enough of a question to tell it from others, and little enough to lie within the excerpt of its call. */
const QUESTION_CHARS = 100;
/** The asking turn is the last before its question arrived, unless a restart came between them. */
const MOST_TURNS = 20;

async function lastStepBy(reader: JournalReader, span: JournalSpan | undefined, time: number): Promise<number> {
  if (!span) return 0;
  let { first: low, last: high } = span;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const [step] = await reader.steps(span.agent, middle, 1);
    if (step && step.at <= time) low = middle;
    else high = middle - 1;
  }
  return high;
}

/** The step that wrote a draft's text. */
export async function stepOfDraft(reader: JournalReader, { id, agent, createdAt }: Draft): Promise<number> {
  const span = (await reader.spans()).find((each) => each.agent === agent);
  for await (const { seq, words } of stepsBackFrom(reader, agent, await lastStepBy(reader, span, createdAt)))
    if (words?.[id] !== undefined) return seq;
  throw new Refused(`The journal no longer has the turn that wrote draft ${id}.`);
}

/** The step in which one agent asked another. The question names only the asker's family, and a digest of its fork. */
export async function stepOfAsker(
  reader: JournalReader,
  { from, channelId, at, text = '' }: Parameters<ChatApi['asker']>[0],
): Promise<StepAddress> {
  const family = (await reader.spans()).filter(({ agent }) => familyOf(agent) === from);
  const fork = family.find(({ agent }) => placeOfAsker(agent).channelId === channelId);
  const span = fork ?? family.find(({ agent }) => agent === from);
  const agent = span?.agent ?? from;
  const quoted = JSON.stringify([...text].slice(0, QUESTION_CHARS).join('')).slice(1, -1);
  let turns = 0;
  for await (const step of stepsBackFrom(reader, agent, await lastStepBy(reader, span, at))) {
    if (!startsTurn(step)) continue;
    const call = readTurn(await stepsOfTurn(reader, agent, step.seq))
      .rounds.flatMap(({ calls }) => calls)
      .findLast(({ name, input }) => name === 'agent_ask' && (input?.includes(quoted) ?? true));
    if (call) return { agent, seq: call.called.seq };
    if (++turns === MOST_TURNS) break;
  }
  throw new Refused(
    `The turn in which ${from} asked this cannot be found. It may have expired, or been left out of the log.`,
  );
}
