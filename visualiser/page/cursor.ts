import { useEffect, useState } from 'preact/hooks';
import type { JournalSpan } from '../../protocol/operator.ts';
import type { Overview } from '../views.ts';
import { ask, problemOf } from './ask.ts';
import { useRepeat, useWindowEvent } from './hooks.ts';

export const POLL_MS = 300;
/** A turn can be over in milliseconds, so following shows its steps at a pace that an eye can keep. */
const PACE_MS = 450;
const MOST_BEHIND = 20;

export interface Position extends JournalSpan {
  seq: number;
  following: boolean;
}

/** Which step of which agent is shown, and every way to move. */
export interface Cursor {
  source?: Overview;
  at?: Position;
  problem?: string;
  /** Without `seq`, it follows that agent's newest step. */
  open: (agent: string, seq?: number) => void;
  goTo: (seq: number) => void;
  move: (by: number) => void;
  toTurn: (forward: boolean) => void;
  follow: () => void;
}

const within = (at: Position, seq: number) => Math.min(Math.max(seq, at.first), at.last);

export function useCursor(): Cursor {
  const [source, setSource] = useState<Overview>();
  const [at, setAt] = useState<Position>();
  const [problem, setProblem] = useState<string>();
  const live = source?.live === true;
  const update = (change: (at: Position) => Partial<Position>) => setAt((now) => now && { ...now, ...change(now) });
  const setLive = (live: boolean) => setSource((now) => (now && now.live !== live ? { ...now, live } : now));

  /** After a failure the page stops asking by itself: its host may be restarting, and must find the store free. */
  const attempt = (work: Promise<void>) =>
    work.then(
      () => setProblem(undefined),
      (error) => {
        setProblem(problemOf(error));
        setLive(false);
      },
    );

  async function open(agent = '', seq?: number, following = seq === undefined): Promise<void> {
    const overview = await ask('overview', { filter: agent });
    const [span] = overview.agents;
    setSource(overview);
    if (agent && span?.agent !== agent) throw new Error(`The journal has no agent named ${agent}.`);
    if (!span) return;
    const position = { ...span, seq: span.last, following };
    setAt({ ...position, seq: within(position, seq ?? span.last) });
  }

  async function catchUp(): Promise<void> {
    // A journal that was empty is followed from its first step.
    if (!at) return source ? open('', 1, true) : openLink();
    const { last, live } = await ask('newest', { agent: at.agent, seq: at.last });
    setLive(live);
    if (last > at.last) update((now) => (now.agent === at.agent ? { last: Math.max(last, now.last) } : {}));
  }

  function openLink(): Promise<void> {
    const link = new URLSearchParams(location.hash.slice(1));
    return open(link.get('agent') ?? '', Math.trunc(Number(link.get('step'))) || undefined);
  }

  const goTo = (seq: number) => update((now) => ({ seq: within(now, seq), following: false }));

  async function toTurn(forward: boolean): Promise<void> {
    const seq = at && (await ask('turnNear', { agent: at.agent, seq: at.seq, forward }));
    if (seq) goTo(seq);
  }

  useEffect(() => void attempt(openLink()), []);
  useWindowEvent('hashchange', () => void attempt(openLink()));
  useWindowEvent('focus', () => void attempt(catchUp()));
  useRepeat(POLL_MS, live, () => attempt(catchUp()));
  useRepeat(PACE_MS, at !== undefined && at.following && at.seq < at.last, () =>
    update(({ seq, last }) => ({ seq: last - seq > MOST_BEHIND ? last : Math.min(seq + 1, last) })),
  );

  // Browsers ration changes to the address, so it waits until the cursor has come to rest.
  useEffect(() => {
    if (!at) return;
    const link = new URLSearchParams({ agent: at.agent, ...(!at.following && { step: String(at.seq) }) });
    const timer = setTimeout(() => history.replaceState(null, '', `#${link}`), 300);
    return () => clearTimeout(timer);
  }, [at?.agent, at?.seq, at?.following]);

  return {
    source,
    at,
    problem,
    open: (agent, seq) => void attempt(open(agent, seq)),
    goTo,
    move: (by) => update((now) => ({ seq: within(now, now.seq + by), following: false })),
    toTurn: (forward) => void attempt(toTurn(forward)),
    follow() {
      update(({ last }) => ({ seq: last, following: true }));
      void attempt(catchUp());
    },
  };
}
