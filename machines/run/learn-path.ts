/** Watches xstate take one event through a chart, and notes each guard and action that it calls. */
import { and, createMachine, not, or } from 'xstate';
import type { AnyStateMachine, EventObject, MachineContext, StateValue } from 'xstate';
import { toAction, type Change, type Decide } from '../chart.ts';
import { inActor } from './in-actor.ts';

export type Guard = (args: { context: MachineContext; event: EventObject }) => boolean;

/** All that xstate's next move depends on: a guard's answer, or the types of the events that an action raised. */
export type Outcome = boolean | string;

export interface Call {
  guard: Guard | undefined;
  decide: Decide | undefined;
  /** 0 is the event that was sent, and the raised ones follow in order. One that xstate made up stands for itself. */
  event: number | EventObject;
}

export interface Path {
  calls: [Call, Outcome][];
  value: StateValue;
  done: boolean;
}

/** Without a `value`, the chart starts. */
export type Learn = (value: StateValue | undefined, context: MachineContext, event: EventObject) => Path;

export const START = { type: 'xstate.init' };

export const outcomeOf = ({ raise }: Change<MachineContext, EventObject>): Outcome =>
  raise ? raise.map(({ type }) => type).join() : '';

/** xstate's own guards. `stateIn` needs no watching, since the path so far settles it. */
interface BuiltIn {
  guards?: never[];
  stateValue?: StateValue;
}

const COMBINE = { and, or, not: ([guard]: never[]) => not(guard!) };

/** What would make a path depend on more than its calls, or do more than they do. */
const UNSUPPORTED = ['after', 'invoke', 'history', 'output'];
const ACTIONS = ['entry', 'exit', 'actions'];

export function learnerOf(chart: AnyStateMachine): Learn {
  let calls: Path['calls'] = [];
  const positions = new Map<EventObject, number>();

  function note(guard: Call['guard'], decide: Call['decide'], event: EventObject, outcome: Outcome): void {
    const position = event.type === START.type ? 0 : positions.get(event);
    calls.push([{ guard, decide, event: position ?? event }, outcome]);
  }

  function watchGuard(guard: Guard & BuiltIn): unknown {
    if (guard.stateValue) return guard;
    if (guard.guards) return COMBINE[guard.name as keyof typeof COMBINE](guard.guards.map(watchGuard) as never[]);
    return (args: Parameters<Guard>[0]) => {
      const passed = guard(args);
      note(guard, undefined, args.event, passed);
      return passed;
    };
  }

  function watchAction({ decide }: { decide?: Decide }): unknown {
    if (!decide) throw new Error(`The chart ${chart.id} has an action that \`act\` did not make.`);
    return toAction((context, event) => {
      const change = decide(context, event);
      note(undefined, decide, event, outcomeOf(change));
      // Copies, so that an event which is raised twice has two positions.
      const raise = change.raise?.map((raised) => ({ ...raised })) ?? [];
      for (const raised of raise) positions.set(raised, positions.size);
      return { set: change.set, raise };
    });
  }

  function watch(config: unknown, key = ''): unknown {
    const feature = key === 'type' ? (config as string) : key;
    if (UNSUPPORTED.includes(feature)) throw new Error(`The chart ${chart.id} cannot have \`${feature}\`.`);
    if (Array.isArray(config)) return config.map((entry) => watch(entry, key));
    if (key === 'guard') return watchGuard(config as Guard);
    if (ACTIONS.includes(key)) return watchAction(config as object);
    if (typeof config !== 'object' || config === null) return config;
    return Object.fromEntries(Object.entries(config).map(([name, entry]) => [name, watch(entry, name)]));
  }

  const watched: AnyStateMachine = createMachine(watch(chart.config) as never);

  return (value, context, event) => {
    calls = [];
    positions.clear();
    positions.set(event, 0);
    const running = inActor(watched, { value, context, collect() {} });
    if (value !== undefined) running.send(event);
    return { calls, value: running.value, done: running.done };
  };
}
