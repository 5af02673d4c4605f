/**
 * Guards and actions are pure, so their outcomes alone decide which of them xstate calls next, and in what state it
 * ends. xstate finds each path through a chart once. After that the same calls are made in the same order, without its
 * working out the sets of states to leave and enter, which costs several times more than the calls.
 */
import type {
  AnyActorLogic,
  AnyActorScope,
  AnyStateMachine,
  EventObject,
  MachineContext,
  Snapshot,
  StateValue,
} from 'xstate';
import type { Outbox } from './chart.ts';
import { learnerOf, outcomeOf, START, type Call, type Outcome, type Path } from './learn-path.ts';

/** A round of any length is one path, so there is no end of them. Past this many calls, all are learnt afresh. */
const MAX_CALLS = 20_000;

/** One state value, and the paths that leave it, by the type of their event. */
interface State {
  value: StateValue | undefined;
  status: Path['status'];
  paths: Branches;
}

type Branches = Map<Outcome, State | (Call & { next: Branches })>;

export interface PathSnapshot {
  status: Path['status'];
  value: StateValue | undefined;
  context: MachineContext;
  paths: Branches;
}

/** With a `value`, the chart resumes there and runs no entry action. */
export interface Start {
  value?: StateValue;
  context: MachineContext;
}

/** The chart as actor logic that decides and emits what the chart itself would. Its input must be its context. */
export function withKnownPaths(chart: AnyStateMachine): AnyActorLogic {
  const learn = learnerOf(chart);
  const states = new Map<string | undefined, State>();
  let known = 0;

  function stateOf(value: State['value'], status: State['status']): State {
    const key = JSON.stringify(value);
    if (!states.has(key)) states.set(key, { value, status, paths: new Map() });
    return states.get(key)!;
  }

  function remember(branches: Branches, outcome: Outcome, { calls, value, status }: Path): void {
    for (const [call, result] of calls) {
      if (!branches.has(outcome)) {
        branches.set(outcome, { next: new Map(), ...call });
        known++;
      }
      branches = (branches.get(outcome) as { next: Branches }).next;
      outcome = result;
    }
    branches.set(outcome, stateOf(value, status));
  }

  function transition(from: PathSnapshot, event: EventObject, scope: AnyActorScope): PathSnapshot {
    const next = follow(from, event, scope);
    if (next) return next;
    if (known > MAX_CALLS) {
      for (const { paths } of states.values()) paths.clear();
      known = 0;
    }
    remember(from.paths, event.type, learn(from.value, from.context, event));
    return follow(from, event, scope)!;
  }

  const unstarted = stateOf(undefined, 'active');
  return {
    transition,
    getInitialSnapshot: (scope: AnyActorScope, { value, context }: Start) =>
      value === undefined
        ? transition(snapshotOf(unstarted, context), START, scope)
        : snapshotOf(stateOf(value, 'active'), context),
    getPersistedSnapshot: (snapshot: Snapshot<unknown>) => snapshot,
  };
}

const snapshotOf = ({ status, value, paths }: State, context: MachineContext): PathSnapshot => ({
  status,
  value,
  context,
  paths,
});

/** Where the known paths run out, it returns nothing and has done nothing. */
function follow({ paths, context }: PathSnapshot, sent: EventObject, scope: AnyActorScope): PathSnapshot | undefined {
  const events = [sent];
  const out: Outbox['out'] = [];
  let step = paths.get(sent.type);
  while (step && 'next' in step) {
    const event = typeof step.event === 'number' ? events[step.event]! : step.event;
    if (step.guard) {
      step = step.next.get(step.guard({ context, event }));
      continue;
    }
    const change = step.decide!(context, event);
    if (change.set) context = { ...context, ...change.set };
    if (change.out) for (const output of change.out) out.push(output);
    if (change.raise) for (const raised of change.raise) events.push(raised);
    step = step.next.get(outcomeOf(change));
  }
  if (!step) return undefined;
  if (out.length > 0) scope.defer(() => scope.emit({ type: 'outbox', out }));
  return snapshotOf(step, context);
}
