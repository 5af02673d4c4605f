import { inline } from '../protocol/conversation.ts';
import { isSoundRow, type Row } from './backup.ts';
import { describeKey } from './checksum.ts';
import { fill, newDatabase, putAll } from './fill.ts';
import { FORMAT_KEY, STORE_FORMAT } from './format.ts';
import { salvage } from './leveldb/salvage.ts';
import { survey } from './leveldb/survey.ts';
import { Refused } from '../protocol/errors.ts';
import { lostRecord, References, withoutRecord } from './references.ts';
import { AGENT_TABLES } from './removal.ts';
import { Store } from './store.ts';
import { agents } from './tables/agents.ts';
import { doubts, draftCounts, draftIndex, Drafts, drafts } from './tables/drafts.ts';
import { chapters, steps } from './tables/journal.ts';
import { SCHEDULE_INDEXES, Schedules, schedules } from './tables/schedules.ts';

const DIGITS = 14;
const PAGE = 1000;

/** Writes what is sound in a closed store to a new one, and resolves to what was lost. The old one is only read. */
export async function repair(folder: string, target: string, progress: (bytes: number) => void): Promise<string[]> {
  const lost = (await survey(folder, true)).damage;
  await fill(
    target,
    (scratch) => soundRows(folder, scratch, lost, progress),
    async (filled) => {
      const store = await Store.open(filled, { failed: () => undefined, threw: () => undefined });
      await mend(store, lost).finally(() => store.close());
    },
  );
  return [...new Set(lost)];
}

/** The latest write of each key is found in a scratch database, so that memory does not grow with the store. */
async function* soundRows(
  folder: string,
  scratch: string,
  lost: string[],
  progress: (bytes: number) => void,
): AsyncGenerator<Row[]> {
  const db = await newDatabase(scratch);
  try {
    for await (const versions of salvage(folder)) {
      const known = await db.getMany(versions.map(({ key }) => key));
      const latest = new Map<string, string>();
      for (const [at, { key, sequence, value = '' }] of versions.entries()) {
        const number = sequence.toString(16).padStart(DIGITS, '0');
        if (number > (latest.get(key) ?? known[at] ?? '')) latest.set(key, number + value);
        progress(value.length);
      }
      await putAll(db, latest);
    }
    const stamp = (await db.get(FORMAT_KEY))?.slice(DIGITS) ?? JSON.stringify({ format: STORE_FORMAT });
    const format = Number(/"format":(\d+)/.exec(stamp)?.[1] ?? STORE_FORMAT);
    if (format !== STORE_FORMAT)
      throw new Refused(`${folder} has format ${format}, and this release repairs only format ${STORE_FORMAT}.`);

    const iterator = db.iterator({ highWaterMarkBytes: 2 ** 20 } as object);
    for (let entries; (entries = await iterator.nextv(PAGE)).length > 0;) {
      const rows = entries.flatMap(([key, value]): Row[] =>
        value.length > DIGITS ? [[key, value.slice(DIGITS)]] : [],
      );
      const sound = new Set(rows.filter(isSoundRow));
      for (const [key] of rows.filter((row) => !sound.has(row)))
        lost.push(`the row "${describeKey(key)}" is not as it was written`);
      yield [...sound];
    }
    yield [[FORMAT_KEY, JSON.stringify({ format })]];
  } finally {
    await db.close();
  }
}

/** Makes the rows that are left agree with each other. */
async function mend(store: Store, lost: string[]): Promise<void> {
  for await (const page of store.scan(agents.range())) {
    for (const [[agent]] of page) {
      const references = new References(store, agent);
      lost.push(...references.problems(true));
      if (!references.record) store.delete(agents.key(agent));
    }
    await store.committed();
  }
  for await (const agent of withoutRecord(store)) {
    lost.push(lostRecord(agent));
    for (const table of AGENT_TABLES) await store.clear(table.range(agent));
  }
  await dropBrokenJournals(store, lost);
  await store.index.reset();

  for (const table of [draftIndex, draftCounts, doubts]) await store.clear(table.range());
  for await (const page of store.scan(drafts.range())) {
    for (const [[id], draft] of page) {
      store.delete(drafts.key(id));
      new Drafts(store).save(draft);
    }
    await store.committed();
  }

  for (const table of SCHEDULE_INDEXES) await store.clear(table.range());
  for await (const page of store.scan(schedules.range())) {
    for (const [[id], schedule] of page) {
      store.delete(schedules.key(id));
      new Schedules(store).save(schedule);
    }
    await store.committed();
  }
}

/** A journal with a gap does not replay, and one that is ahead of its record would be written over. */
async function dropBrokenJournals(store: Store, lost: string[]): Promise<void> {
  let journal: { agent: string; last: number } | undefined;
  async function end() {
    if (!journal) return;
    const { agent, last } = journal;
    const record = store.get(agents.key(agent));
    if (last === record?.seq) return;
    lost.push(record ? `${inline(agent, 300)} has lost its journal` : lostRecord(agent));
    for await (const page of store.scan(chapters.range(agent)))
      for (const [, { id }] of page) await store.clear(steps.range(id));
    await store.clear(chapters.range(agent));
  }
  for await (const page of store.scan(chapters.range())) {
    for (const [[agent, first], { id, expired }] of page) {
      if (expired) continue;
      if (agent !== journal?.agent) {
        await end();
        journal = { agent, last: first - 1 };
      }
      for await (const rows of store.scan(steps.range(id)))
        for (const [[, seq]] of rows) journal.last = seq === journal.last + 1 ? seq : NaN;
    }
  }
  await end();
}
