import { describeCauses } from '../machines/story/phrases.ts';
import { describeEvent } from '../machines/story/turn.ts';
import type { Effect } from '../protocol/effects.ts';
import type { Step } from '../protocol/journal.ts';
import type { Row } from './views.ts';

function fatesIn(effect: Effect): Row['fates'] {
  if (effect.type === 'settled') return [effect.outcome === 'delivered' ? 'published' : 'failed'];
  if (effect.type !== 'fate') return [];
  const { fate } = effect;
  if (fate.kind === 'post') return [fate.place.kind === 'surface' ? 'published' : 'pending'];
  return [fate.kind === 'draft' ? 'drafted' : fate.kind];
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
    inTurn: states.turn !== undefined || effects.some(({ type }) => type === 'turn-ended'),
    starts: started && `Woken by ${describeCauses(started.causes)}`,
    fates: effects.flatMap(fatesIn),
  };
}
