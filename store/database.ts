import { prepareFormat } from './format.ts';
import { scrub } from './leveldb/survey.ts';
import { Witness } from './leveldb/witness.ts';
import { damaged, openLevel, SYNC, type Database, type Opened } from './open-level.ts';

/** abstract-level copies the options and sets these fields. On Node 20, adding them to the copy is slower than the put. */
const PUT: object = { type: 'put', key: '', value: '', keyEncoding: undefined, valueEncoding: undefined };

/** An open database of this format, and what guards its files if it has any. */
export class OpenDatabase {
  #witness: Witness | undefined;
  #isClosed = false;

  private constructor(
    readonly db: Database,
    private readonly files: Opened | undefined,
  ) {}

  /** Migrates one of an older format first. */
  static async open(location: string | Database): Promise<OpenDatabase> {
    const files = typeof location === 'string' ? await openLevel(location) : undefined;
    const opened = new OpenDatabase(files?.db ?? (location as Database), files);
    const { db } = opened;
    let written = 0;
    const count = ({ length }: unknown[]) => void (written += length);
    try {
      await db.open();
      db.on('write', count);
      await prepareFormat(db, files && (location as string)).finally(() => db.off('write', count));
      if (files) opened.#witness = new Witness(files.folder, files.lastSequence + written);
      return opened;
    } catch (error) {
      await opened.close();
      throw error;
    }
  }

  /**
   * Every write is synced. LevelDB does not sync a log as it begins the next, so a later synced write would not cover an
   * earlier one that was not.
   */
  async write(writes: ReadonlyMap<string, { sealed: string } | undefined>): Promise<void> {
    const batch = this.db.batch();
    for (const [key, write] of writes) {
      if (write) batch.put(key, write.sealed, PUT);
      else batch.del(key);
    }
    await batch.write(SYNC);
    this.#witness?.add(writes.size);
  }

  /** Checks all the tables, which an opening does not. After damage, so does the next opening. */
  async scrub(): Promise<void> {
    const damage = this.files ? await scrub(this.files.folder, () => this.#assertOpen()) : [];
    if (damage.length === 0) return;
    this.#witness?.distrust();
    this.#witness?.close();
    this.#witness = undefined;
    throw damaged(this.files!.folder, damage);
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#witness?.close();
    this.#witness = undefined;
    this.files?.unlock();
    await this.db.close().finally(this.files?.release);
  }

  #assertOpen(): void {
    if (this.#isClosed) throw new Error('The store is closed.');
  }
}
