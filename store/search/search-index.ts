import { isDamage } from '../checksum.ts';
import { oneAtATime } from '../one-at-a-time.ts';
import type { Rows } from '../table.ts';
import { chapters } from '../tables/journal.ts';
import { blocks, blockWords, chatBlocks, chatLatest, SEARCH_TABLES, unindexed, type Run } from '../tables/search.ts';
import { Block, setLatest } from './block.ts';
import { inFull, type Line } from './line-reader.ts';
import { readRun } from './read-runs.ts';

interface Ports extends Rows {
  clear(range: ReturnType<(typeof SEARCH_TABLES)[number]['range']>): Promise<void>;
  compact(end: string, start?: string): Promise<void>;
}

/**
 * Keeps the search index in step with the journal. The newest block grows in memory, so that a turn writes no row for
 * it. Only the chapters that it touches are noted, in `unindexed`, and after a stop or a crash it is made from those.
 */
export class SearchIndex {
  #open: { block: Block; notes: number } | undefined;
  #staged: [chapter: string, lines: Line[]][] = [];
  readonly #inTurn = oneAtATime();

  constructor(private readonly store: Ports) {}

  /** Takes the lines of a step that has just been staged. */
  add(chapter: string, lines: Line[]): void {
    if (lines.length > 0 && this.#staged.push([chapter, lines]) === 1) this.store.beforeCommit(this.#takeStaged);
  }

  /** Gives a function that takes back the lines that are added from now on, for a step that is undone. */
  mark(): () => void {
    const { length } = this.#staged;
    return () => void this.#staged.splice(length);
  }

  /** After a failed commit, what is in memory may not be in the journal. */
  abandon(): void {
    this.#open = undefined;
    this.#staged = [];
  }

  /** Resolves once the rows cover every step so far. After a migration or a repair, that reads the whole journal. */
  update(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#catchUp();
      this.#open?.block.write(this.store);
      await this.store.committed();
    });
  }

  /** Call it once the steps of these runs have been erased, and compact the store afterwards. */
  async erase(picks: (run: Run) => boolean): Promise<void> {
    await this.#refresh(({ runs }) => runs.some(picks), true);
  }

  /** Call it once the steps have expired that are older than `cutoff`. */
  async expire(cutoff: number): Promise<void> {
    const newest = await this.#refresh(({ oldest }) => oldest < cutoff, false);
    // Blocks are in the order of their age, so this rewrites little but the words that have expired.
    if (newest) await this.store.compact(blockWords.range(newest).lt, blockWords.range().gte);
  }

  /** Empties the index of a store that no host is using. The next `update` makes it again. */
  async reset(): Promise<void> {
    const { store } = this;
    for (const table of SEARCH_TABLES) await store.clear(table.range());
    for await (const page of store.scan(chapters.range())) {
      for (const [[, from], { id }] of page) store.put(unindexed.key(id, 0), [{ chapter: id, from }]);
      await store.committed();
    }
  }

  readonly #takeStaged = (): void => {
    const { store } = this;
    const open = (this.#open ??= { block: new Block(store.nextId()), notes: 0 });
    const { block } = open;
    const begun = [];
    for (const [chapter, lines] of this.#staged.splice(0)) {
      if (!block.runs.has(chapter)) begun.push({ chapter, from: lines[0]!.seq });
      for (const line of lines) block.add(chapter, inFull(store, line));
    }
    if (begun.length > 0 && !block.isFull) store.put(unindexed.key(block.id, open.notes++), begun);
    try {
      if (block.isFull) this.#close();
    } catch (error) {
      // This is everyone's commit. A search or an expiry meets the same row and reports it, and a repair rebuilds the
      // index.
      if (!isDamage(error)) throw error;
    }
  };

  /** Makes blocks again from the journal, without what it no longer has. Resolves to the id of the newest of them. */
  #refresh(
    picks: (block: { oldest: number; runs: Run[] }) => boolean,
    flushFirst: boolean,
  ): Promise<string | undefined> {
    const { store } = this;
    return this.#inTurn(async () => {
      await this.#catchUp();
      this.#close();
      await store.committed();
      // A value that reaches a table file together with its deletion would stay there.
      if (flushFirst) await store.compact('\0');
      let newest: string | undefined;
      for await (const page of store.scan(blocks.range(), 100)) {
        for (const [[id], old] of page.filter(([, block]) => picks(block))) {
          const block = new Block(id);
          const lines = await Promise.all(old.runs.map((run) => readRun(store, run)));
          for (const [at, { chapter }] of old.runs.entries()) for (const line of lines[at]!) block.add(chapter, line);
          await this.#replace(block);
          await store.committed();
          newest = id;
        }
      }
      return newest;
    });
  }

  #close(): void {
    if (!this.#open) return;
    const { block, notes } = this.#open;
    this.#open = undefined;
    block.write(this.store);
    for (let note = 0; note < notes; note++) this.store.delete(unindexed.key(block.id, note));
  }

  /** Makes the blocks that were never closed, joining small neighbours. No chapter of theirs has grown since. */
  async #catchUp(): Promise<void> {
    const { store } = this;
    const range = { ...unindexed.range(), lt: unindexed.key(this.#open?.block.id ?? store.nextId(), 0) };
    await store.committed();
    let block: Block | undefined;
    let notes: [string, number][] = [];
    const finish = async () => {
      if (!block) return;
      // A search writes the open block, so the blocks that are joined into this one may have rows already.
      for (const id of new Set(notes.map(([id]) => id))) if (id !== block.id) await this.#replace(new Block(id));
      await this.#replace(block);
      for (const note of notes) store.delete(unindexed.key(...note));
      [block, notes] = [undefined, []];
      await store.committed();
    };
    for await (const page of store.scan(range)) {
      for (const [note, begun] of page) {
        const last = notes.at(-1)?.[0] ?? note[0];
        if (last !== note[0] && (block!.isFull || (await this.#hasBlockBetween(last, note[0])))) await finish();
        block ??= new Block(note[0]);
        notes.push(note);
        for (const { chapter, from } of begun)
          for (const line of await readRun(store, { chapter, from, lead: 0 })) block.add(chapter, line);
      }
    }
    await finish();
  }

  async #hasBlockBetween(older: string, newer: string): Promise<boolean> {
    const range = { ...blocks.range(), gte: blocks.range(older).lt, lt: blocks.key(newer) };
    return (await this.store.page(range, 1)).length > 0;
  }

  /** Stages a block in place of the one with its id. A conversation that has left it goes back to an earlier block. */
  async #replace(block: Block): Promise<void> {
    const { store } = this;
    const { id } = block;
    const old = store.get(blocks.key(id));
    if (!old) return block.write(store);
    await store.committed();
    const gone = old.chats.filter((chat) => !block.chats.has(chat));
    const earlier = await Promise.all(
      gone.map((chat) => store.page({ ...chatBlocks.range(chat), lt: chatBlocks.key(chat, id) }, 1, true)),
    );
    for (const [index, chat] of gone.entries()) {
      store.delete(chatBlocks.key(chat, id));
      if (store.get(chatLatest.key(chat))?.block !== id) continue;
      setLatest(store, chat);
      for (const [[, block], activity] of earlier[index]!) setLatest(store, chat, { block, activity });
    }
    store.delete(blocks.key(id));
    store.delete(blockWords.key(id));
    block.write(store);
  }
}
