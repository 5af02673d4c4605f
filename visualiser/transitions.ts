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

/** A named function, or one that xstate's `and`, `or`, `not` or `stateIn` made. */
interface Guard {
  name: string;
  guards?: Guard[];
  stateValue?: unknown;
}

function nameOf({ name, guards, stateValue }: Guard): string {
  if (stateValue) return `in ${JSON.stringify(stateValue).match(/\w+/g)!.join('.')}`;
  if (!guards) return name;
  return name === 'not' ? `not ${nameOf(guards[0]!)}` : guards.map(nameOf).join(` ${name} `);
}

export const transitionsOf = (state: AnyStateNode): AnyTransitionDefinition[] =>
  [...(state.always ?? []), ...[...state.transitions.values()].flat()] as AnyTransitionDefinition[];

export function describeTransition(transition: AnyTransitionDefinition): Transition {
  const { source, target } = transition;
  const event = transition.eventType as string;
  const alternatives = transitionsOf(source).filter(({ eventType }) => eventType === event);
  const guard = transition.guard ? nameOf(transition.guard as Guard) : alternatives.length > 1 ? 'else' : null;
  return {
    id: [source.id, event || 'always', guard].filter(Boolean).join(' '),
    source: source.id,
    target: target?.[0]?.id ?? null,
    event,
    guard,
  };
}
