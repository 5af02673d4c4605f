import type { AnyStateNode, AnyTransitionDefinition } from 'xstate';

/** One transition of a chart, in words. The drawings and the replay of a step name it by the same `id`. */
export interface Transition {
  id: string;
  /** State ids, such as `turn.route.held`. */
  source: string;
  target: string | null;
  /** Empty for a transition that waits for no event. */
  event: string;
  /** `else` for the last resort among guarded alternatives. */
  guard: string | null;
}

type Guard = NonNullable<AnyTransitionDefinition['guard']>;

/** A guard's name in `setup()` with its params, or else its function's. xstate does not say what is inside an `and`. */
function nameOf(guard: Guard): string {
  if (typeof guard === 'string') return guard;
  if (typeof guard === 'function') return guard.name;
  // Params tell two uses of one guard apart. Only their words are kept, since the drawings list ids with commas.
  const params = JSON.stringify(guard.params)?.match(/[\w.-]+/g);
  return params ? `${guard.type}(${params.join(' ')})` : guard.type;
}

export const transitionsOf = (state: AnyStateNode): AnyTransitionDefinition[] =>
  [...(state.always ?? []), ...[...state.transitions.values()].flat()] as AnyTransitionDefinition[];

export function describeTransition(transition: AnyTransitionDefinition): Transition {
  const { source, target } = transition;
  const event = transition.eventType as string;
  const alternatives = transitionsOf(source).filter(({ eventType }) => eventType === event);
  const guard = transition.guard ? nameOf(transition.guard) : alternatives.length > 1 ? 'else' : null;
  return {
    id: [source.id, event || 'always', guard].filter(Boolean).join(' '),
    source: source.id,
    target: target?.[0]?.id ?? null,
    event,
    guard,
  };
}
