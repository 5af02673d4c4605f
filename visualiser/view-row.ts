import { isHostLine } from '../protocol/events.ts';
import { LogError } from '../journal/lines.ts';
import { describeEvent } from '../journal/story/describe-event.ts';
import { describeCauses, isFailure } from '../journal/story/phrases.ts';
import { endsTurn } from '../journal/story/turn-reader.ts';
import { fateOnDecision, fateOnReceipt } from '../journal/story/verdict.ts';
import type { Effect } from '../protocol/effects.ts';
import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import { viewMessages } from './view-words.ts';
import type { DamagedRow, Row } from './views.ts';

function fatesIn(effect: Effect): Row['fates'] {
  if (effect.type === 'settled') return isHostLine(effect.job) ? [] : [fateOnReceipt(effect)];
  if (effect.type === 'draft' && effect.state === 'delivered') return ['published'];
  return effect.type === 'fate' ? [fateOnDecision(effect.fate)] : [];
}

function viewRow(step: Step): Row {
  const { seq, at, event, effects, states } = step;
  const started = effects.find((effect) => effect.type === 'turn-started');
  return {
    seq,
    at,
    type: event.type,
    text: describeEvent(step),
    messages: viewMessages(step),
    inTurn: states.turn !== undefined || endsTurn(step),
    starts: started && `Woken by ${describeCauses(started.causes)}`,
    fails: effects.some((effect) => effect.type === 'turn-ended' && isFailure(effect.ending)),
    fates: effects.flatMap(fatesIn),
  };
}

/** A damaged line of a log costs only its own row: a stretch that cannot be read is halved until that stands alone. */
export async function viewRows(
  reader: JournalReader,
  agent: string,
  seq: number,
  limit: number,
): Promise<(Row | DamagedRow)[]> {
  try {
    return (await reader.steps(agent, seq, limit)).map(viewRow);
  } catch (error) {
    if (!(error instanceof LogError)) throw error;
    if (limit === 1) return [{ seq, damage: error.message }];
    const half = Math.floor(limit / 2);
    return [
      ...(await viewRows(reader, agent, seq, half)),
      ...(await viewRows(reader, agent, seq + half, limit - half)),
    ];
  }
}
