/** The two ways that data leaves the store: it expires, or an operator asks for it. */
import type { Draft } from '../protocol/operator.ts';
import type { AgentRecord, Subject } from '../protocol/records.ts';
import { isOpen, type Drafts } from './drafts.ts';
import { familyOf, keys, ofFamily, partsOf, table, type Range } from './keys.ts';
import type { Store } from './store.ts';

/** MCPL promises a server that a repeat is recognised for this long. */
const RETRY_WINDOW_MS = 3_600_000;
const AGENT_TABLES = ['cut', 'step', 'shown', 'item', 'history', 'summary', 'words', 'due', 'agent'];

/** Visits each entry of a range that `picks`. It is read again first, since the host has gone on meanwhile. */
async function sweep<Value>(
  store: Store,
  range: Range,
  picks: (value: Value, key: string) => boolean,
  remove: (key: string, value: Value) => void = (key) => store.delete(key),
): Promise<void> {
  for await (const page of store.scan<Value>(range)) {
    for (const [key, scanned] of page) {
      const value = picks(scanned, key) ? store.get<Value>(key) : undefined;
      if (value !== undefined && picks(value, key)) remove(key, value);
    }
    await store.committed();
  }
}

async function expireJournal(store: Store, cutoff: number): Promise<void> {
  /** The start of each agent's last segment that began before the cutoff, and of the one after it. */
  const segments = new Map<string, { start: number; next?: number }>();
  for await (const page of store.scan<{ at: number }>(table('cut'))) {
    for (const [key, { at }] of page) {
      const [agent = '', seq] = partsOf(key);
      const old = segments.get(agent);
      if (at < cutoff) segments.set(agent, { start: Number(seq) });
      else if (old) old.next ??= Number(seq);
    }
  }
  for (const [agent, { start, next }] of segments) {
    const record = store.get<AgentRecord>(keys.agent(agent));
    // A segment goes only whole, so that the rest replays. One with a live turn may yet grow.
    const end = next ?? (record && !record.charts.turn ? record.seq + 1 : undefined);
    const last = end === undefined ? undefined : store.get<{ at: number }>(keys.step(agent, end - 1));
    const first = last && last.at < cutoff ? end! : start;
    await store.clear({ ...table('cut', agent), lt: keys.cut(agent, first) });
    await store.clear({ ...table('step', agent), lt: keys.step(agent, first) });
    if (record?.ephemeral && first > record.seq) for (const name of AGENT_TABLES) await store.clear(table(name, agent));
  }
}

/** Removes the journal, dedupe keys and closed drafts that are older than the retention. History and open drafts stay. */
export async function expire(store: Store, drafts: Drafts, now: number, retentionMs: number): Promise<void> {
  const cutoff = now - retentionMs;
  await expireJournal(store, cutoff);
  const cutoffs = { mention: cutoff, shown: cutoff, subject: cutoff, seen: Math.min(cutoff, now - RETRY_WINDOW_MS) };
  for (const [name, oldest] of Object.entries(cutoffs))
    await sweep<{ at: number }>(store, table(name), ({ at }) => at < oldest);
  const isStale = (draft: Draft) => !isOpen(draft) && draft.updatedAt < cutoff;
  await sweep(store, table('draft'), isStale, (_, draft) => drafts.remove(draft));
}

/**
 * Deletes all that is stored of an agent and its forks, none of which may be in memory. A mark stays in the store
 * until it is done, so that the next start can finish it. Dedupe keys stay: they hold ids only.
 */
export async function forget(store: Store, drafts: Drafts, family: string): Promise<void> {
  const owns = (agent: string) => familyOf(agent) === family;
  store.put(keys.forgetting(family), true);
  await store.committed();
  // A value that reaches a table file together with its deletion would stay there.
  await store.compact();

  await sweep<Draft>(
    store,
    table('draft'),
    ({ agent }) => owns(agent),
    (_, draft) => drafts.remove(draft),
  );
  await sweep(store, table('mention'), (_, key) => owns(partsOf(key)[1]!));
  await sweep<string>(store, table('home'), owns);
  await sweep<Subject>(
    store,
    table('subject'),
    ({ holders }) => holders.some(({ agent }) => owns(agent)),
    (key, subject) =>
      store.put(key, {
        ...subject,
        history: subject.history === 'none' ? 'unknown' : subject.history,
        holders: subject.holders.filter(({ agent }) => !owns(agent)),
      }),
  );
  await sweep<{ agent: string }>(store, table('owed'), ({ agent }) => owns(agent));
  await sweep<[string, boolean][]>(
    store,
    table('choice'),
    (choices) => choices.some(([agent]) => owns(agent)),
    (key, choices) =>
      store.put(
        key,
        choices.filter(([agent]) => !owns(agent)),
      ),
  );
  for (const name of [...AGENT_TABLES, 'pause']) for (const range of ofFamily(name, family)) await store.clear(range);

  store.delete(keys.forgetting(family));
  await store.committed();
  await store.compact();
}
