import { isHostLine } from '../protocol/events.ts';
import { describeEvent } from '../journal/story/describe-event.ts';
import { describeCauses } from '../journal/story/phrases.ts';
import { endsTurn } from '../journal/story/turn-reader.ts';
import { fateOnDecision, fateOnReceipt } from '../journal/story/verdict.ts';
import type { Effect } from '../protocol/effects.ts';
import type { Step } from '../protocol/journal.ts';
import type { Row } from './views.ts';

function fatesIn(effect: Effect): Row['fates'] {
  if (effect.type === 'settled') return isHostLine(effect.job) ? [] : [fateOnReceipt(effect)];
  return effect.type === 'fate' ? [fateOnDecision(effect.fate)] : [];
}

export function viewRow(step: Step): Row {
  const { seq, at, event, effects, states, words } = step;
  const started = effects.find((effect) => effect.type === 'turn-started');
  const said = event.type === 'admitted' && event.items.length === 1 && words?.[`item:${event.items[0]!.item}`];
  return {
    seq,
    at,
    type: event.type,
    text: said || describeEvent(step),
    inTurn: states.turn !== undefined || endsTurn(step),
    starts: started && `Woken by ${describeCauses(started.causes)}`,
    fates: effects.flatMap(fatesIn),
  };
}
