import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import { stepsBackFrom, stepsFrom } from './pages.ts';
import { endsTurn, startsTurn, TurnReader } from './story/turn-reader.ts';

async function startOfTurn(reader: JournalReader, agent: string, seq: number): Promise<Step | undefined> {
  for await (const step of stepsBackFrom(reader, agent, seq)) {
    const isInTurn = step.states.turn || (step.seq === seq && endsTurn(step));
    if (!isInTurn) return;
    if (startsTurn(step)) return step;
  }
}

/**
 * The steps that `readTurn` needs for the turn that step `seq` starts, lies in or ends: from its start until its speech
 * has settled, or the journal ends. Empty for a step outside any turn, and for a turn whose start has expired.
 */
export async function stepsOfTurn(reader: JournalReader, agent: string, seq: number): Promise<Step[]> {
  const first = await startOfTurn(reader, agent, seq);
  if (!first) return [];
  const turn = new TurnReader(first);
  const steps = [first];
  for await (const step of stepsFrom(reader, agent, first.seq + 1)) {
    steps.push(step);
    turn.read(step);
    if (turn.finished) break;
  }
  return steps;
}
