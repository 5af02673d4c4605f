import { randomBytes } from 'node:crypto';
// Not the global one, which a test runner's fake timers replace.
import { setImmediate } from 'node:timers';
import { messageOf, StoreError } from '../protocol/errors.ts';
import { FORMAT_VERSION } from '../protocol/journal.ts';
import { keys, type Range } from './keys.ts';
import { openLevel, type Database } from './open-level.ts';

interface Meta {
  format: number;
  /** Tells this store's inference ids from another's. */
  name: string;
  /** No id from here on has been given out. */
  freeId: number;
}

/** Everything staged since the last commit began. */
class Batch {
  /** `undefined` deletes. A function is called for its value as the commit begins. */
  readonly writes = new Map<string, unknown>();
  readonly actions: (() => void)[] = [];
  readonly waiters: ((error: StoreError) => void)[] = [];
}

export interface StoreListener {
  /** A commit has failed. Its actions, and all that was staged after it, are dropped; it may still have landed. */
  failed(error: StoreError): void;
  /** An action threw. */
  threw(error: unknown): void;
}

const ID_BLOCK = 1000;
const PAGE = 1000;
const AS_BYTES = { keyEncoding: 'buffer' };
const ACTIONS_AT_ONCE = 50;

/**
 * LevelDB with one group commit for everyone. Whatever is staged in one synchronous run lands in one atomic write.
 * Reads by key see staged writes; scans see only committed ones. Staged values must not be changed afterwards.
 */
export class Store {
  #open = new Batch();
  #writing: Batch | undefined;
  /** Actions whose commit is done. */
  #ready: (() => void)[] = [];
  #scheduled = false;
  #unsynced = false;
  #failure: StoreError | undefined;
  #nextId: number;

  private constructor(
    private readonly db: Database,
    private readonly release: (() => void) | undefined,
    private meta: Meta,
    private readonly listener: StoreListener,
  ) {
    this.#nextId = meta.freeId;
  }

  static async open(location: string | Database, listener: StoreListener): Promise<Store> {
    const { db, release } = typeof location === 'string' ? await openLevel(location) : { db: location };
    try {
      await db.open();
      return new Store(db, release, await readMeta(db), listener);
    } catch (error) {
      await db.close().finally(release);
      throw error;
    }
  }

  get name(): string {
    return this.meta.name;
  }

  /** Why nothing can be written, while that is so. */
  get failure(): StoreError | undefined {
    return this.#failure;
  }

  /** A short string that this store has never given out. Later ones sort later. */
  nextId(): string {
    if (this.#nextId === this.meta.freeId) {
      this.meta = { ...this.meta, freeId: this.#nextId + ID_BLOCK };
      this.put(keys.meta, this.meta);
    }
    return (this.#nextId++).toString(36).padStart(7, '0');
  }

  get<Value>(key: string): Value | undefined {
    const staged = this.#open.writes.has(key) ? this.#open : this.#writing?.writes.has(key) ? this.#writing : undefined;
    if (staged) return valueOf(staged.writes.get(key)) as Value | undefined;
    // classic-level 3.0 cuts a string key short when a multi-byte character straddles the end of its buffer.
    const asBytes = Buffer.byteLength(key) > key.length && this.db.supports.encodings.buffer;
    const text = asBytes ? this.db.getSync<string, string>(key, AS_BYTES) : this.db.getSync(key);
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  }

  put(key: string, value: unknown): void {
    this.#stage()?.writes.set(key, value);
  }

  delete(key: string): void {
    this.put(key, undefined);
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

  async page<Value>(range: Range, limit: number, reverse = false): Promise<[key: string, value: Value][]> {
    const entries = await this.db.iterator({ ...range, limit, reverse, highWaterMarkBytes: 2 ** 20 } as Range).all();
    return entries.map(([key, text]) => [key, JSON.parse(text) as Value]);
  }

  /** Every entry of a range, a page at a time, with no iterator held open between pages. */
  async *scan<Value>({ gte, lt }: Range): AsyncGenerator<[key: string, value: Value][]> {
    for (let entries; (entries = await this.page<Value>({ gte, lt }, PAGE)).length > 0;) {
      gte = `${entries.at(-1)![0]}\0`;
      yield entries;
    }
  }

  /** Deletes a range directly, not atomically. Nothing may be writing to it. */
  clear(range: Range): Promise<void> {
    return this.db.clear(range);
  }

  /** Rewrites LevelDB's files, so that what has been deleted is no longer in them. */
  async compact(end = '~'): Promise<void> {
    await (this.db as { compactRange?: (start: string, end: string) => Promise<void> }).compactRange?.('', end);
  }

  /** Drops all that is staged and refuses more, until `recover`. */
  fail(error: unknown): void {
    if (this.#failure) return;
    const failure = (this.#failure = new StoreError('unavailable', `The store cannot be written: ${messageOf(error)}`));
    const dropped = this.#drop();
    this.listener.failed(failure);
    for (const reject of dropped) reject(failure);
  }

  /** LevelDB refuses every write after a failed one until it is opened again, which also settles what had landed. */
  async recover(): Promise<void> {
    await this.db.close();
    // If the folder has gone, an empty store in its place would pass for a recovery.
    await this.db.open({ createIfMissing: false });
    await writeMeta(this.db, this.meta);
    this.#failure = undefined;
  }

  /** Drops whatever is still staged: await `committed` first. */
  async close(): Promise<void> {
    const isSound = !this.#failure;
    this.#failure ??= new StoreError('unavailable', 'The store is closed.');
    for (const reject of this.#drop()) reject(this.#failure);
    // Compacting no key still empties LevelDB's log, which the next start would otherwise have to read.
    if (isSound) await this.compact('\0').catch(() => undefined);
    await this.db.close().finally(this.release);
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
    // An action may let something leave the process, so it needs the sync. Housekeeping does not.
    const sync = batch.actions.length > 0;
    if (sync && this.#unsynced && batch.writes.size === 0) batch.writes.set(keys.meta, this.meta);
    this.#open = new Batch();
    this.#writing = batch;
    if (batch.writes.size === 0) return this.#finish(batch);
    this.#unsynced = !sync;
    this.#write(batch, sync).then(
      () => this.#finish(batch),
      (error: unknown) => {
        this.#scheduled = false;
        this.fail(error);
      },
    );
  };

  async #write({ writes }: Batch, sync: boolean): Promise<void> {
    const batch = this.db.batch();
    for (const [key, staged] of writes) {
      const value = valueOf(staged);
      if (value === undefined) batch.del(key);
      else batch.put(key, JSON.stringify(value), PUT);
    }
    await batch.write(sync ? SYNC : UNSYNCED);
  }

  #finish(batch: Batch): void {
    const dropped = this.#writing !== batch;
    this.#writing = undefined;
    this.#scheduled = false;
    if (this.#open.writes.size > 0 || this.#open.actions.length > 0) this.#stage();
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

const SYNC: object = { sync: true };
const UNSYNCED = {};
/** abstract-level copies the options and sets these fields. On Node 20, adding them to the copy is slower than the put. */
const PUT: object = { type: 'put', key: '', value: '', keyEncoding: undefined, valueEncoding: undefined };

const valueOf = (staged: unknown): unknown => (typeof staged === 'function' ? (staged as () => unknown)() : staged);

const writeMeta = (db: Database, meta: Meta) =>
  db.batch([{ type: 'put', key: keys.meta, value: JSON.stringify(meta) }], SYNC);

async function readMeta(db: Database): Promise<Meta> {
  const text = await db.get(keys.meta);
  if (text === undefined) {
    const [other] = await db.keys({ limit: 1 }).all();
    if (other !== undefined) throw new StoreError('foreign', 'The store holds a database that is not from Sayso.');
    const meta = { format: FORMAT_VERSION, name: randomBytes(4).toString('hex'), freeId: 1 };
    await writeMeta(db, meta);
    return meta;
  }
  const meta = JSON.parse(text) as Meta;
  if (meta.format > FORMAT_VERSION) {
    const versions = `format ${meta.format}; this one reads up to ${FORMAT_VERSION}`;
    throw new StoreError('newer', `The store was written by a newer release of Sayso (${versions}). Upgrade Sayso.`);
  }
  return meta;
}
