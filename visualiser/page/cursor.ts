import { useEffect, useState } from 'preact/hooks';
import type { AgentView } from '../views.ts';
import { ask, problemOf } from './ask.ts';
import { POLL_MS, useConnection, useWhileLive } from './connection.ts';
import { useRepeat, useWindowEvent } from './hooks.ts';
import { Unreachable } from './request.ts';
import { hrefOf, readRoute } from './route.ts';

/** A turn can be over in milliseconds, so following shows its steps at a pace that an eye can keep. */
const PACE_MS = 450;
const MOST_BEHIND = 20;

export interface Position extends AgentView {
  seq: number;
  following: boolean;
}

/** Which step of which agent is shown, and every way to move. */
export interface Cursor {
  isEmpty: boolean;
  at?: Position;
  problem?: string;
  /** Without `seq`, it follows that agent's newest step. */
  open: (agent: string, seq?: number) => void;
  goTo: (seq: number) => void;
  move: (by: number) => void;
  toTurn: (forward: boolean) => void;
  /** Goes to the step that wrote a draft of that agent. */
  toDraft: (agent: string, id: string) => void;
  follow: () => void;
}

const within = (at: Position, seq: number) => Math.min(Math.max(seq, at.first), at.last);

export function useCursor(): Cursor {
  const [isEmpty, setEmpty] = useState(false);
  const [at, setAt] = useState<Position>();
  const [problem, setProblem] = useState<string>();
  const [pollProblem, setPollProblem] = useState<string>();
  const { returns } = useConnection();
  const update = (change: (at: Position) => Partial<Position>) => setAt((now) => now && { ...now, ...change(now) });

  /** A poll reports apart from a move, so that it does not wipe out what went wrong with that. */
  const attempt = (work: Promise<void>, report = setProblem) =>
    work.then(
      () => report(undefined),
      (error) => report(error instanceof Unreachable ? undefined : problemOf(error)),
    );
  const poll = () => attempt(catchUp(), setPollProblem);

  async function open(agent: string | undefined, seq?: number, following = seq === undefined): Promise<void> {
    const span = await ask('agent', { agent });
    setEmpty(!agent && !span);
    if (agent && !span) throw new Error(`The journal has no agent named ${agent}.`);
    if (!span) return;
    const position = { ...span, seq: span.last, following };
    setAt({ ...position, seq: within(position, seq ?? span.last) });
    setProblem(undefined);
  }

  async function catchUp(): Promise<void> {
    // A journal that was empty is followed from its first step.
    if (!at) return isEmpty ? open(undefined, 1, true) : openLink();
    const last = await ask('newest', { agent: at.agent, seq: at.last });
    if (last > at.last) update((now) => (now.agent === at.agent ? { last: Math.max(last, now.last) } : {}));
  }

  async function openLink(): Promise<void> {
    const { view, agent, step } = readRoute();
    if (view === 'steps') await open(agent, step);
  }

  const goTo = (seq: number) => update((now) => ({ seq: within(now, seq), following: false }));

  async function toTurn(forward: boolean): Promise<void> {
    const seq = at && (await ask('turnNear', { agent: at.agent, seq: at.seq, forward }));
    if (seq) goTo(seq);
  }

  useEffect(() => void poll(), [returns]);
  useWindowEvent('hashchange', () => void attempt(openLink()));
  useWindowEvent('focus', () => void poll());
  useWhileLive(POLL_MS, poll);
  useRepeat(PACE_MS, at !== undefined && at.following && at.seq < at.last, () =>
    update(({ seq, last }) => ({ seq: last - seq > MOST_BEHIND ? last : Math.min(seq + 1, last) })),
  );

  // Browsers ration changes to the address, so it waits until the cursor has come to rest.
  useEffect(() => {
    if (!at) return;
    const href = hrefOf({ agent: at.agent, step: at.following ? undefined : at.seq });
    const timer = setTimeout(() => readRoute().view === 'steps' && history.replaceState(null, '', href), 300);
    return () => clearTimeout(timer);
  }, [at?.agent, at?.seq, at?.following]);

  return {
    isEmpty,
    at,
    problem: problem ?? pollProblem,
    open: (agent, seq) => void attempt(open(agent, seq)),
    goTo,
    move: (by) => update((now) => ({ seq: within(now, now.seq + by), following: false })),
    toTurn: (forward) => void attempt(toTurn(forward)),
    toDraft: (agent, id) => void attempt(ask('draftStep', { id }).then((seq) => open(agent, seq))),
    follow() {
      update(({ last }) => ({ seq: last, following: true }));
      void attempt(catchUp());
    },
  };
}
