// Not the global one, which a test runner's fake timers replace.
import { setImmediate } from 'node:timers';
import { messageOf, Refused, StoreError } from '../protocol/errors.ts';
import { describeKey, seal, unseal } from './checksum.ts';
import { OpenDatabase } from './database.ts';
import { compactRange, type Database } from './open-level.ts';
import { SearchIndex } from './search/search-index.ts';
import type { Key, Range } from './table.ts';
import { identity } from './tables/identity.ts';
import { restoration } from './tables/restoration.ts';

/** `undefined` deletes. */
type Write = { value: unknown; sealed: string } | undefined;

/** Everything staged since the last commit began. */
class Batch {
  readonly writes = new Map<string, Write>();
  readonly lastWrites: (() => void)[] = [];
  readonly actions: (() => void)[] = [];
  readonly waiters: ((error: StoreError) => void)[] = [];
}

export interface StoreListener {
  /** A commit has failed. Its actions, and all that was staged after it, are dropped; it may still have landed. */
  failed(error: StoreError): void;
  /** An action threw. */
  threw(error: unknown): void;
  /** A commit's write took this long. */
  wrote?(ms: number): void;
}

export type OnDamage<Parts = unknown> = (error: unknown, parts: Parts) => void;

const ID_BLOCK = 1000;
const PAGE = 1000;
const AS_BYTES = { keyEncoding: 'buffer' };
const ACTIONS_AT_ONCE = 50;

/**
 * LevelDB with one group commit for everyone. Whatever is staged in one synchronous run lands in one atomic write.
 * Reads by key see staged writes; scans see only committed ones. Staged values must not be changed afterwards.
 */
export class Store {
  /** When it was last restored or repaired. What was under way before then may have happened since. */
  readonly restoredAt: number | undefined;
  readonly index: SearchIndex = new SearchIndex(this);
  private readonly db: Database;
  #open = new Batch();
  #writing: Batch | undefined;
  /** Actions whose commit is done. */
  #ready: (() => void)[] = [];
  #scheduled = false;
  #failure: StoreError | undefined;
  #damage: StoreError | undefined;
  /** How to take back each write of the `atomically` that is running. */
  #undo: (() => void)[] | undefined;
  /** The iterators of `rows` that are open. */
  readonly #readers = new Set<{ close(): Promise<void> }>();
  #identity: { name: string; freeId: number };
  #nextId: number;

  private constructor(
    private readonly database: OpenDatabase,
    private readonly listener: StoreListener,
  ) {
    this.db = database.db;
    this.restoredAt = this.get(restoration.key());
    this.#identity = this.need(identity.key());
    this.#nextId = this.#identity.freeId;
  }

  /** Migrates a store of an older format first. */
  static async open(location: string | Database, listener: StoreListener): Promise<Store> {
    const database = await OpenDatabase.open(location);
    try {
      return new Store(database, listener);
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  get name(): string {
    return this.#identity.name;
  }

  /** Why nothing can be written, while that is so. */
  get failure(): StoreError | undefined {
    return this.#failure;
  }

  /** A short string that this store has never given out. Later ones sort later. */
  nextId(): string {
    if (this.#nextId === this.#identity.freeId) {
      this.#identity = { ...this.#identity, freeId: this.#nextId + ID_BLOCK };
      // Never undone, since the ids have been given out.
      this.#stage()?.writes.set(identity.key(), this.#identityWrite());
    }
    return (this.#nextId++).toString(36).padStart(7, '0');
  }

  /** Throws if the value is damaged. */
  get<Value>(key: Key<Value>): Value | undefined {
    const staged = this.#open.writes.has(key) ? this.#open : this.#writing?.writes.has(key) ? this.#writing : undefined;
    if (staged) return staged.writes.get(key)?.value as Value | undefined;
    // classic-level 3.0 shortens a string key when a multi-byte character straddles the end of its buffer.
    const asBytes = Buffer.byteLength(key) > key.length && this.db.supports.encodings.buffer;
    const sealed = asBytes ? this.db.getSync<string, string>(key, AS_BYTES) : this.db.getSync(key);
    return sealed === undefined ? undefined : (unseal(key, sealed) as Value);
  }

  /** As `get`, for a row that another one names. */
  need<Value>(key: Key<Value>): Value {
    const value = this.get(key);
    if (value !== undefined) return value;
    throw new StoreError('damaged', `The store is damaged: ${describeKey(key)} is missing.`);
  }

  /** `undefined` deletes. A value that JSON cannot hold throws here, and so fails only its writer. */
  put<Value>(key: Key<Value>, value: NoInfer<Value> | undefined): void {
    const write = value === undefined ? undefined : { value, sealed: seal(key, value) };
    const writes = this.#stage()?.writes;
    if (writes && this.#undo) {
      const [had, before] = [writes.has(key), writes.get(key)];
      this.#undo.push(() => (had ? writes.set(key, before) : writes.delete(key)));
    }
    writes?.set(key, write);
  }

  delete(key: Key<unknown>): void {
    this.put(key, undefined);
  }

  /** If `work` throws, none of the writes and actions that it has staged remains. It does not nest. */
  atomically(work: () => void): void {
    const { actions } = this.#open;
    const { length } = actions;
    const undo = (this.#undo = [this.index.mark()]);
    try {
      work();
    } catch (error) {
      for (const step of undo.reverse()) step();
      actions.length = length;
      throw error;
    } finally {
      this.#undo = undefined;
    }
  }

  /** Lets `stage` add its writes just as the next commit begins. */
  beforeCommit(stage: () => void): void {
    this.#stage()?.lastWrites.push(stage);
  }

  /** Runs `action` once all that has been staged is synced to disk, or never. Actions run in the order given. */
  after(action: () => void): void {
    this.#stage()?.actions.push(action);
  }

  /** Resolves once all that has been staged is synced to disk. */
  committed(): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.after(resolve);
      this.#open.waiters.push(reject);
    });
  }

  async page<Parts, Value>(range: Range<Parts, Value>, limit: number, reverse = false): Promise<[Parts, Value][]> {
    return this.#rows(range, await this.#entries(range, limit, reverse));
  }

  /**
   * Every row of a range, a page at a time, with no iterator left open between pages. A damaged row throws, unless there
   * is an `onDamage` to be told of it.
   */
  async *scan<Parts, Value>(
    range: Range<Parts, Value>,
    size = PAGE,
    onDamage?: OnDamage<Parts>,
  ): AsyncGenerator<[Parts, Value][]> {
    for (let entries, { gte } = range; (entries = await this.#entries({ gte, lt: range.lt }, size)).length > 0;) {
      gte = `${entries.at(-1)![0]}\0`;
      yield this.#rows(range, entries, onDamage);
      if (entries.length < size) return;
    }
  }

  /** Deletes a range, a page to a commit. Nothing may be writing to it. */
  async clear({ gte, lt }: Range<unknown, unknown>): Promise<void> {
    for (let keys; (keys = await this.db.keys({ gte, lt, limit: PAGE, ...READ_AHEAD }).all()).length > 0;) {
      for (const key of keys) this.delete(key as Key<unknown>);
      await this.committed();
      if (keys.length < PAGE) return;
      gte = keys.at(-1)!;
    }
  }

  /** Every row as one commit left it, unchecked, each as a line of its key, a tab and its sealed value. */
  async *rows(): AsyncGenerator<string> {
    await this.committed();
    const iterator = this.db.iterator({ fillCache: false, ...READ_AHEAD } as object);
    this.#readers.add(iterator);
    try {
      while (this.#readers.has(iterator)) {
        const entries = await iterator.nextv(PAGE);
        if (entries.length === 0 && this.#readers.has(iterator)) return;
        yield entries.map(([key, sealed]) => `${key}\t${sealed}\n`).join('');
      }
      throw new Refused('An erasure has interrupted the reading of the store. Try again.');
    } finally {
      this.#readers.delete(iterator);
      await iterator.close();
    }
  }

  /** Makes each `rows` that is under way fail. While one is open, LevelDB keeps all that it could read. */
  async interruptReaders(): Promise<void> {
    const readers = [...this.#readers];
    this.#readers.clear();
    await Promise.all(readers.map((reader) => reader.close()));
  }

  /** Reads all its files. If one is damaged, the store fails for good, since a compaction would hide that. */
  async scrub(): Promise<void> {
    try {
      await this.database.scrub();
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      this.#damage = error;
      this.fail(error);
    }
  }

  /** Rewrites LevelDB's files, so that what has been deleted is no longer in them. */
  compact(end = '~', start = ''): Promise<void> {
    return compactRange(this.db, start, end);
  }

  /** Drops all that is staged and refuses more, until `recover`. */
  fail(error: unknown): void {
    if (this.#failure) return;
    const failure = (this.#failure =
      this.#damage ?? new StoreError('unavailable', `The store cannot be written: ${messageOf(error)}`));
    const dropped = this.#drop();
    this.listener.failed(failure);
    for (const reject of dropped) reject(failure);
  }

  /** LevelDB refuses every write after a failed one until it is opened again, which also settles what had landed. */
  async recover(): Promise<void> {
    if (this.#damage) throw this.#damage;
    await this.db.close();
    // If the folder has gone, an empty store in its place would pass for a recovery.
    await this.db.open({ createIfMissing: false });
    await this.database.write(new Map([[identity.key(), this.#identityWrite()]]));
    this.index.abandon();
    this.#failure = undefined;
  }

  /** Drops whatever is still staged: await `committed` first. */
  async close(): Promise<void> {
    const isSound = !this.#failure;
    this.#failure ??= new StoreError('unavailable', 'The store is closed.');
    for (const reject of this.#drop()) reject(this.#failure);
    // Compacting no key still empties LevelDB's log, which the next start would otherwise have to read.
    if (isSound) await this.compact('\0').catch(() => undefined);
    await this.database.close();
  }

  #entries({ gte, lt }: { gte: string; lt: string }, limit: number, reverse = false): Promise<[string, string][]> {
    // LevelDB's binding keeps only 32 bits of a limit.
    return this.db.iterator({ gte, lt, limit: Math.min(limit, 2 ** 31 - 1), reverse, ...READ_AHEAD }).all();
  }

  #rows<Parts, Value>(
    { table }: Range<Parts, Value>,
    entries: [string, string][],
    onDamage?: OnDamage<Parts>,
  ): [Parts, Value][] {
    const rows: [Parts, Value][] = [];
    for (const [key, sealed] of entries) {
      try {
        rows.push([table.parts(key), unseal(key, sealed) as Value]);
      } catch (error) {
        if (!onDamage) throw error;
        onDamage(error, table.parts(key));
      }
    }
    return rows;
  }

  #identityWrite() {
    return { value: this.#identity, sealed: seal(identity.key(), this.#identity) };
  }

  /** Returns who was waiting. */
  #drop(): Batch['waiters'] {
    const waiters = [...(this.#writing?.waiters ?? []), ...this.#open.waiters];
    this.#writing = undefined;
    this.#open = new Batch();
    return waiters;
  }

  #stage(): Batch | undefined {
    if (this.#failure) return undefined;
    if (!this.#scheduled) {
      this.#scheduled = true;
      // Not a microtask: everything that this pass of the event loop brings should share the commit.
      setImmediate(this.#commit);
    }
    return this.#open;
  }

  readonly #commit = (): void => {
    const batch = this.#open;
    try {
      for (const stage of batch.lastWrites) stage();
    } catch (error) {
      this.#scheduled = false;
      return this.fail(error);
    }
    this.#open = new Batch();
    this.#writing = batch;
    if (batch.writes.size === 0) return this.#finish(batch);
    const began = performance.now();
    this.database.write(batch.writes).then(
      () => {
        this.listener.wrote?.(performance.now() - began);
        this.#finish(batch);
      },
      (error: unknown) => {
        this.#scheduled = false;
        this.fail(error);
      },
    );
  };

  #finish(batch: Batch): void {
    const dropped = this.#writing !== batch;
    this.#writing = undefined;
    this.#scheduled = false;
    const { writes, lastWrites, actions } = this.#open;
    if (writes.size + lastWrites.length + actions.length > 0) this.#stage();
    if (dropped) return;
    const wasEmpty = this.#ready.length === 0;
    this.#ready = this.#ready.concat(batch.actions);
    if (wasEmpty) this.#act();
  }

  /** A slice at a time, so that what the first actions lead to is being written while the others run. */
  readonly #act = (): void => {
    for (const action of this.#ready.splice(0, ACTIONS_AT_ONCE)) {
      try {
        action();
      } catch (error) {
        this.listener.threw(error);
      }
    }
    if (this.#ready.length > 0) setImmediate(this.#act);
  };
}

const READ_AHEAD: object = { highWaterMarkBytes: 2 ** 20 };
