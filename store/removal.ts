/** Deleting all that is stored of agents and forks, none of which may be in memory. Dedupe keys stay: they hold ids only. */
import { familyOf } from '../protocol/agent-id.ts';
import type { Store } from './store.ts';
import { sweep, type Swept } from './sweep.ts';
import { agents, listPages } from './tables/agents.ts';
import { approvals, awaitedApprovals } from './tables/approvals.ts';
import { botRuns } from './tables/bot-runs.ts';
import { chains } from './tables/chains.ts';
import { choices } from './tables/choices.ts';
import { Drafts, drafts } from './tables/drafts.ts';
import { due } from './tables/due.ts';
import { files } from './tables/files.ts';
import { forgetting } from './tables/forgetting.ts';
import { history } from './tables/history.ts';
import { homeKey, homes } from './tables/homes.ts';
import { items } from './tables/items.ts';
import { chapters, mentions, showings, steps } from './tables/journal.ts';
import { media } from './tables/media.ts';
import { owed } from './tables/owed.ts';
import { pauses } from './tables/pauses.ts';
import { questions } from './tables/questions.ts';
import { schedulePlaces, Schedules, scheduleZones } from './tables/schedules.ts';
import { segments } from './tables/segments.ts';
import { spend, turnTimes } from './tables/spend.ts';
import { subjects } from './tables/subjects.ts';
import { summaries } from './tables/summaries.ts';
import { newestAtTop, threads, topLevel } from './tables/threads.ts';
import { turns } from './tables/turns.ts';
import { undelivered } from './tables/undelivered.ts';

/** The tables whose keys begin with an agent. Its record goes last, so that a removal that is cut off can be seen. */
export const AGENT_TABLES = [
  questions,
  showings,
  items,
  media,
  files,
  history,
  summaries,
  turns,
  segments,
  listPages,
  due,
  agents,
];
/** Those whose keys begin with the name that a conversation's fork has, or would have. */
const PLACE_TABLES = [topLevel, newestAtTop, threads];

/** So many chapters are deleted side by side, and share their commits. */
const CHAPTERS_AT_ONCE = 16;

/** A chapter is marked first, so that no reader sees it half deleted. */
export async function removeChapters(
  store: Store,
  doomed: [[string, number], { id: string; at: number }][],
): Promise<void> {
  for (const [parts, chapter] of doomed) store.put(chapters.key(...parts), { ...chapter, expired: true });
  await store.committed();
  // Oldest first, since a scan steps over any deleted rows that follow its range.
  const inOrder = doomed.toSorted(([, a], [, b]) => (a.id < b.id ? -1 : 1));
  for (let first = 0; first < inOrder.length; first += CHAPTERS_AT_ONCE) {
    const some = inOrder.slice(first, first + CHAPTERS_AT_ONCE);
    await Promise.all(some.map(([, { id }]) => store.clear(steps.range(id))));
    for (const [parts] of some) store.delete(chapters.key(...parts));
  }
  await store.committed();
}

/** Takes agents out of the tables that they share with others. */
async function removeShares(store: Store, owns: (agent: string) => boolean): Promise<void> {
  await sweep(
    store,
    drafts,
    ({ agent }) => owns(agent),
    (_, draft) => new Drafts(store).remove(draft),
  );
  for (const table of [approvals, awaitedApprovals] as Swept<[string], { agent: string }>[])
    await sweep(store, table, ({ agent }) => owns(agent));
  await sweep(store, chains, ({ origin }) => owns(origin.agent));
  await sweep(store, mentions, (_, [, agent]) => owns(agent));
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
}

/** Runs `remove`, and then has LevelDB rewrite its files without what that has deleted or overwritten. */
export async function purge(store: Store, remove: () => Promise<void>): Promise<void> {
  // Compacting no key still writes out what LevelDB has in memory.
  const flush = () => store.compact('\0');
  await store.committed();
  // A value that reaches a table file together with its deletion would stay there.
  await flush();
  await remove();
  await store.committed();
  await store.interruptReaders();
  await store.compact();
  // An old file that a scan was reading just then is deleted only at the next flush.
  await flush();
}

/** Deletes an agent with its forks. A mark stays in the store until it is done, so that the next start can finish it. */
export async function forget(store: Store, family: string): Promise<void> {
  const owns = (agent: string) => familyOf(agent) === family;
  store.put(forgetting.key(family), true);
  await purge(store, async () => {
    await removeShares(store, owns);
    await sweep(store, homes, owns);
    const schedules = new Schedules(store);
    await schedules.visit(schedulePlaces.ofFamily(family), (schedule) => schedules.remove(schedule));
    store.delete(scheduleZones.key(family));
    for (const range of chapters.ofFamily(family))
      for await (const page of store.scan(range)) await removeChapters(store, page);
    await store.index.erase(({ agent }) => owns(agent));
    for (const table of [pauses, botRuns, spend, turnTimes, undelivered, ...PLACE_TABLES, ...AGENT_TABLES])
      for (const range of table.ofFamily(family)) await store.clear(range);
  });
  store.delete(forgetting.key(family));
  await store.committed();
}

/** Deletes forks. What has come for them since the id `serial` was given out stays, and will begin them afresh. */
export async function removeForks(store: Store, forks: string[], serial: string): Promise<void> {
  if (forks.length === 0) return;
  const schedules = new Schedules(store);
  for (const fork of forks) {
    await schedules.visit([schedulePlaces.range(fork)], (schedule) => {
      if (schedule.id < `s${serial}`) schedules.remove(schedule);
    });
    const home = store.get(agents.key(fork))?.home;
    if (home && store.get(homeKey(home)) === familyOf(fork)) store.delete(homeKey(home));
    for (const table of PLACE_TABLES) await store.clear(table.range(fork));
  }
  const doomed = new Set(forks);
  await removeShares(store, (agent) => doomed.has(agent));
  for (const fork of forks) {
    await store.clear({ ...undelivered.range(fork), lt: undelivered.key(fork, serial) });
    for await (const page of store.scan(chapters.range(fork))) await removeChapters(store, page);
    for (const table of AGENT_TABLES) await store.clear(table.range(fork));
  }
  await store.index.erase(({ agent }) => doomed.has(agent));
}
