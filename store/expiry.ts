/** Data that leaves the store because of its age, and the disk space that comes back with it. */
import { isOpen } from '../protocol/events.ts';
import { AGENT_TABLES, removeChapters } from './removal.ts';
import type { Store } from './store.ts';
import { sweep, type Swept } from './sweep.ts';
import { kept, strangers } from './tables/access.ts';
import { agents } from './tables/agents.ts';
import { approvals, UNENDED } from './tables/approvals.ts';
import { botRuns } from './tables/bot-runs.ts';
import { chains } from './tables/chains.ts';
import { Drafts, drafts } from './tables/drafts.ts';
import { due } from './tables/due.ts';
import { items } from './tables/items.ts';
import { chapters, mentions, showings, steps } from './tables/journal.ts';
import { litter } from './tables/litter.ts';
import { questions } from './tables/questions.ts';
import { Schedules } from './tables/schedules.ts';
import { seen } from './tables/seen.ts';
import { turnTimes } from './tables/spend.ts';
import { subjects } from './tables/subjects.ts';
import { newestAtTop, threads, topLevel } from './tables/threads.ts';
import { undelivered } from './tables/undelivered.ts';

/** MCPL promises a server that a repeat is recognised for this long. */
const RETRY_WINDOW_MS = 3_600_000;
/** Files are rewritten once this much has expired for each row that is left, so the cost follows what expires. */
const LITTER_SHARE = 0.25;

async function reclaim(store: Store, name: string, removed: number, left: number, range?: { gte: string; lt: string }) {
  if (removed === 0) return;
  const total = (store.get(litter.key(name)) ?? 0) + removed;
  const isWorthIt = total >= left * LITTER_SHARE;
  if (isWorthIt) await store.compact(range?.lt, range?.gte);
  store.put(litter.key(name), isWorthIt ? undefined : total);
}

/** After agents have gone whole. Their rows are spread over the store, so each is weighed by the steps that it took. */
export async function reclaimAgents(store: Store, removedSteps: number): Promise<void> {
  if (removedSteps === 0) return;
  let left = 0;
  for await (const page of store.scan(agents.range())) for (const [, { seq }] of page) left += seq;
  await reclaim(store, agents.name, removedSteps, left);
}

/** A chapter goes only whole, and only after those before it, so that the rest replays. */
async function expireJournal(store: Store, cutoff: number): Promise<void> {
  let keeps: string | undefined;
  let newest = '';
  let stepsOfRuns = 0;
  for await (const page of store.scan(chapters.range())) {
    const doomed: typeof page = [];
    const gone: string[] = [];
    for (const row of page) {
      const [[agent], { id, at, expired }] = row;
      if (agent === keeps) continue;
      const [[, last] = []] = at < cutoff ? await store.page(steps.range(id), 1, true) : [];
      const record = store.get(agents.key(agent));
      const isLatest = !last || last.seq === record?.seq;
      // The latest chapter of an agent that is in a turn may still get steps.
      if (expired ?? (last && last.at < cutoff && !(isLatest && record?.charts.turn))) {
        doomed.push(row);
        if (at < cutoff && id > newest) newest = id;
        if (!isLatest || !record?.ephemeral) continue;
        gone.push(agent);
        stepsOfRuns += record.seq;
      } else keeps = agent;
    }
    for (const agent of gone) for (const table of [undelivered, ...AGENT_TABLES]) await store.clear(table.range(agent));
    await removeChapters(store, doomed);
  }
  // Steps are in the order of their chapters' age, so this rewrites little but what has expired.
  if (newest) await store.compact(steps.range(newest).lt, steps.range().gte);
  await reclaimAgents(store, stepsOfRuns);
}

/** Removes what is older than the retention. History, open drafts and who has been let in stay. */
export async function expire(store: Store, now: number, retentionMs: number): Promise<void> {
  const cutoff = now - retentionMs;
  const isOld = ({ at }: { at: number }) => at < cutoff;
  const isPast = (at: number) => at < Math.min(cutoff, now - RETRY_WINDOW_MS);
  async function drop<Parts extends unknown[], Value>(
    table: Swept<Parts, Value>,
    picks: (value: Value, parts: Parts) => boolean,
    remove?: (key: unknown, value: Value) => void,
  ): Promise<void> {
    const { picked, rows } = await sweep(store, table, picks, remove);
    await reclaim(store, table.name, picked, rows - picked, table.range());
  }

  await expireJournal(store, cutoff);
  await store.index.expire(cutoff);
  await drop(mentions, isOld);
  await drop(showings, isOld);
  await drop(subjects, isOld);
  await drop(topLevel, isOld);
  await drop(seen, ({ at }) => isPast(at));
  await drop(
    drafts,
    (draft) => !isOpen(draft) && draft.updatedAt < cutoff,
    (_, draft) => new Drafts(store).remove(draft),
  );
  // The rest are small.
  await sweep(store, newestAtTop, (id, [top]) => !store.get(topLevel.key(top, id)));
  await sweep(store, threads, isOld);
  await sweep(store, chains, isOld);
  await sweep(store, approvals, ({ state, expiresAt }) => !UNENDED.includes(state) && expiresAt < cutoff);
  await sweep(store, questions, ({ state, since }) => state === 'givenUp' && since < cutoff);
  await sweep(store, turnTimes, (times) => isPast(times.at(-1)!));
  // A row from format 1 has no time, and is given its first here.
  await sweep(
    store,
    botRuns,
    ({ at }) => at === undefined || isPast(at),
    (key, run) => store.put(key, run.at === undefined ? { ...run, at: now } : undefined),
  );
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
}

/**
 * The forks in which nothing has happened since `cutoff`, and for which nothing is due, each with its last step. The
 * host goes on meanwhile, so the caller must ask `isStillIdle` as it takes hold of one.
 */
export async function idleForks(store: Store, cutoff: number): Promise<[fork: string, seq: number][]> {
  const idle: [string, number][] = [];
  for await (const page of store.scan(agents.range())) {
    for (const [[fork], { home, seq }] of page) {
      if (!home || !isStillIdle(store, fork, seq)) continue;
      const [[, item] = []] = await store.page(items.range(fork), 1, true);
      if (item && item.source.acceptedAt >= cutoff) continue;
      const [[, chapter] = []] = await store.page(chapters.range(fork), 1, true);
      const [[, step] = []] = chapter ? await store.page(steps.range(chapter.id), 1, true) : [];
      if ((!step || step.at < cutoff) && !(await new Schedules(store).hasAny(fork))) idle.push([fork, seq]);
    }
  }
  return idle;
}

export const isStillIdle = (store: Store, fork: string, seq: number): boolean =>
  !store.get(due.key(fork)) && store.get(agents.key(fork))?.seq === seq;
