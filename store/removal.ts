/** The two ways that data leaves the store: it expires, or an operator asks for it. */
import { familyOf } from '../protocol/agent-id.ts';
import { isOpen } from '../protocol/events.ts';
import type { Store } from './store.ts';
import type { Key, Range } from './table.ts';
import { kept, strangers } from './tables/access.ts';
import { agents, listPages } from './tables/agents.ts';
import { botRuns } from './tables/bot-runs.ts';
import { choices } from './tables/choices.ts';
import { Drafts, drafts } from './tables/drafts.ts';
import { due } from './tables/due.ts';
import { files } from './tables/files.ts';
import { forgetting } from './tables/forgetting.ts';
import { history } from './tables/history.ts';
import { homes } from './tables/homes.ts';
import { items } from './tables/items.ts';
import { chapters, mentions, showings, steps } from './tables/journal.ts';
import { media } from './tables/media.ts';
import { owed } from './tables/owed.ts';
import { pauses } from './tables/pauses.ts';
import { questions } from './tables/questions.ts';
import { seen } from './tables/seen.ts';
import { segments } from './tables/segments.ts';
import { spend, turnTimes } from './tables/spend.ts';
import { subjects } from './tables/subjects.ts';
import { summaries } from './tables/summaries.ts';
import { newestAtTop, threads, topLevel } from './tables/threads.ts';
import { undelivered } from './tables/undelivered.ts';

/** MCPL promises a server that a repeat is recognised for this long. */
const RETRY_WINDOW_MS = 3_600_000;
/** The tables whose keys begin with an agent. Its record goes last, so that a removal that is cut off can be seen. */
const AGENT_TABLES = [showings, items, media, files, history, summaries, segments, undelivered, listPages, due, agents];

/** Visits each row of a table that `picks`. It is read again first, since the host has gone on meanwhile. */
async function sweep<Parts extends unknown[], Value>(
  store: Store,
  table: { range(): Range<Parts, Value>; key(...parts: Parts): Key<Value> },
  picks: (value: Value, parts: Parts) => boolean,
  remove: (key: Key<Value>, value: Value) => void = (key) => store.delete(key),
): Promise<void> {
  for await (const page of store.scan(table.range())) {
    for (const [parts, scanned] of page) {
      const key = table.key(...parts);
      const value = picks(scanned, parts) ? store.get(key) : undefined;
      if (value !== undefined && picks(value, parts)) remove(key, value);
    }
    await store.committed();
  }
}

/** A chapter is marked first, so that no reader sees it half deleted. */
async function removeChapters(store: Store, doomed: [[string, number], { id: string; at: number }][]): Promise<void> {
  for (const [parts, chapter] of doomed) store.put(chapters.key(...parts), { ...chapter, expired: true });
  await store.committed();
  for (const [parts, { id }] of doomed) {
    await store.clear(steps.range(id));
    store.delete(chapters.key(...parts));
  }
  await store.committed();
}

/** A chapter goes only whole, and only after those before it, so that the rest replays. */
async function expireJournal(store: Store, cutoff: number): Promise<void> {
  let keeps: string | undefined;
  for await (const page of store.scan(chapters.range())) {
    const doomed: typeof page = [];
    const gone: string[] = [];
    for (const row of page) {
      const [[agent], { id, at, expired }] = row;
      if (agent === keeps) continue;
      const [[, last] = []] = at < cutoff ? await store.page(steps.range(id), 1, true) : [];
      const record = store.get(agents.key(agent));
      const isLatest = !last || last.seq === record?.seq;
      // One with a live turn may yet grow.
      if (expired ?? (last && last.at < cutoff && !(isLatest && record?.charts.turn))) {
        doomed.push(row);
        if (isLatest && record?.ephemeral) gone.push(agent);
      } else keeps = agent;
    }
    for (const agent of gone) for (const table of AGENT_TABLES) await store.clear(table.range(agent));
    await removeChapters(store, doomed);
  }
}

/** Removes what is older than the retention. History, open drafts and who has been let in stay. */
export async function expire(store: Store, now: number, retentionMs: number): Promise<void> {
  const cutoff = now - retentionMs;
  const isOld = ({ at }: { at: number }) => at < cutoff;
  await expireJournal(store, cutoff);
  await sweep(store, mentions, isOld);
  await sweep(store, showings, isOld);
  await sweep(store, subjects, isOld);
  await sweep(store, topLevel, isOld);
  await sweep(store, threads, isOld);
  await sweep(store, questions, ({ state, since }) => state === 'givenUp' && since < cutoff);
  await sweep(store, turnTimes, (times) => times.at(-1)! < Math.min(cutoff, now - RETRY_WINDOW_MS));
  await sweep(
    store,
    strangers,
    (list) => list.some(isOld),
    (key, list) => {
      for (const { serial } of list.filter(isOld).flatMap((stranger) => stranger.kept)) store.delete(kept.key(serial));
      store.put(
        key,
        list.filter((stranger) => !isOld(stranger)),
      );
    },
  );
  await sweep(store, seen, ({ at }) => at < Math.min(cutoff, now - RETRY_WINDOW_MS));
  await sweep(
    store,
    drafts,
    (draft) => !isOpen(draft) && draft.updatedAt < cutoff,
    (_, draft) => new Drafts(store).remove(draft),
  );
}

/**
 * Deletes all that is stored of an agent and its forks, none of which may be in memory. A mark stays in the store
 * until it is done, so that the next start can finish it. Dedupe keys stay: they hold ids only.
 */
export async function forget(store: Store, family: string): Promise<void> {
  const owns = (agent: string) => familyOf(agent) === family;
  store.put(forgetting.key(family), true);
  await store.committed();
  // A value that reaches a table file together with its deletion would stay there.
  await store.compact();

  await sweep(
    store,
    drafts,
    ({ agent }) => owns(agent),
    (_, draft) => new Drafts(store).remove(draft),
  );
  await sweep(store, mentions, (_, [, agent]) => owns(agent));
  await sweep(store, homes, owns);
  await sweep(
    store,
    subjects,
    ({ holders }) => holders.some(({ agent }) => owns(agent)),
    (key, subject) =>
      store.put(key, {
        ...subject,
        history: subject.history === 'none' ? 'unknown' : subject.history,
        holders: subject.holders.filter(({ agent }) => !owns(agent)),
      }),
  );
  await sweep(store, owed, ({ agent }) => owns(agent));
  await sweep(
    store,
    choices,
    (chosen) => chosen.some(([agent]) => owns(agent)),
    (key, chosen) =>
      store.put(
        key,
        chosen.filter(([agent]) => !owns(agent)),
      ),
  );
  for (const range of chapters.ofFamily(family))
    for await (const page of store.scan(range)) await removeChapters(store, page);
  for (const table of [pauses, questions, botRuns, spend, turnTimes, topLevel, newestAtTop, threads, ...AGENT_TABLES])
    for (const range of table.ofFamily(family)) await store.clear(range);

  store.delete(forgetting.key(family));
  await store.committed();
  await store.compact();
}
