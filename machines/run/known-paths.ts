/**
 * Guards and actions are pure, so their outcomes alone decide which of them xstate calls next, and in what state it
 * ends. xstate finds each path through a chart once. After that the same calls are made in the same order, without its
 * working out the sets of states to leave and enter, which costs several times more than the calls.
 */
import type { AnyStateMachine, EventObject, MachineContext, StateValue } from 'xstate';
import type { Outbox } from '../chart.ts';
import { learnerOf, outcomeOf, START, type Call, type Learn, type Outcome, type Path } from './learn-path.ts';

/** A round of any length is one path, so there is no end of them. Past this many calls, all are learnt afresh. */
const MAX_CALLS = 20_000;

/** One state value, and the paths that leave it, by the type of their event. Before the start there is no value. */
interface State {
  value: StateValue | undefined;
  done: boolean;
  paths: Branches;
}

type Branches = Map<Outcome, State | (Call & { next: Branches })>;

export interface Reached {
  state: State;
  context: MachineContext;
  out: Outbox['out'];
}

/** One chart's transition function, memoised. The chart's input must be its context. */
export class KnownPaths {
  readonly #learn: Learn;
  readonly #states = new Map<string, State>();
  readonly #unstarted = this.#stateOf(undefined, false);
  #calls = 0;

  constructor(chart: AnyStateMachine) {
    this.#learn = learnerOf(chart);
  }

  start(context: MachineContext): Reached {
    return this.transition({ state: this.#unstarted, context, out: [] }, START);
  }

  /** `value` is not a final state. */
  resume(value: StateValue, context: MachineContext): Reached {
    return { state: this.#stateOf(value, false), context, out: [] };
  }

  transition(from: Reached, event: EventObject): Reached {
    const reached = follow(from, event);
    if (reached) return reached;
    if (this.#calls > MAX_CALLS) {
      for (const { paths } of this.#states.values()) paths.clear();
      this.#calls = 0;
    }
    this.#remember(from.state.paths, event.type, this.#learn(from.state.value, from.context, event));
    const learnt = follow(from, event);
    if (!learnt) throw new Error(`A guard or an action on ${event.type} is not pure: it has answered in two ways.`);
    return learnt;
  }

  #remember(branches: Branches, outcome: Outcome, { calls, value, done }: Path): void {
    for (const [call, result] of calls) {
      if (!branches.has(outcome)) {
        branches.set(outcome, { next: new Map(), ...call });
        this.#calls++;
      }
      branches = (branches.get(outcome) as { next: Branches }).next;
      outcome = result;
    }
    branches.set(outcome, this.#stateOf(value, done));
  }

  #stateOf(value: State['value'], done: boolean): State {
    const key = JSON.stringify([value, done]);
    if (!this.#states.has(key)) this.#states.set(key, { value, done, paths: new Map() });
    return this.#states.get(key)!;
  }
}

/** Returns nothing where the known paths run out. */
function follow(from: Reached, sent: EventObject): Reached | undefined {
  const events = [sent];
  const out: Outbox['out'] = [];
  let { context } = from;
  let step = from.state.paths.get(sent.type);
  while (step && 'next' in step) {
    const event = typeof step.event === 'number' ? events[step.event]! : step.event;
    if (step.kind === 'guard') {
      step = step.next.get(step.run({ context, event }));
      continue;
    }
    const change = step.run(context, event);
    if (change.set) context = Object.assign({ ...context }, change.set);
    if (change.out) for (const output of change.out) out.push(output);
    if (change.raise) for (const raised of change.raise) events.push(raised);
    step = step.next.get(outcomeOf(change));
  }
  return step && { state: step, context, out };
}
