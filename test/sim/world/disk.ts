import { setImmediate as loopTurn } from 'node:timers/promises';
import { MemoryLevel } from 'memory-level';
import { seal, unseal } from '../../../store/checksum.ts';
import { FORMAT_KEY, STORE_FORMAT } from '../../../store/format.ts';
import { drafts } from '../../../store/tables/drafts.ts';
import { identity } from '../../../store/tables/identity.ts';
import { steps } from '../../../store/tables/journal.ts';
import type { Observe } from '../observations.ts';
import type { Life } from './life.ts';

const NEVER = () => new Promise<never>(() => {});
const SLOW_MS = 500;
const STEPS = steps.range().gte;
const DRAFTS = drafts.range().gte;

/** A disk that outlives each host. Only a synced write, and all before it, is sure to survive a power cut. */
export class Disk {
  /** A new store names itself at random, so this one starts with a name. */
  readonly #durable = new Map([
    [FORMAT_KEY, JSON.stringify({ format: STORE_FORMAT })],
    [identity.key(), seal(identity.key(), { name: 'sim', freeId: 1 })],
  ]);
  #unsynced = [];
  /** The `crash` and `fail-write` steps that wait for their write, each with how many are `left`. */
  plans = [];
  readonly expiredDrafts = [];
  writes = 0;
  /** The number of the write during which time passes. */
  slowWrite = 0;
  writing = 0;

  constructor(
    private readonly turns: number,
    private readonly observe: Observe,
    private readonly crash: (plan) => void,
  ) {}

  /** The rows of one table, as `[parts of the key, value]`. */
  rows(table) {
    const rows = [...this.#durable].filter(([key]) => key.startsWith(table.range().gte));
    return rows.map(([key, value]) => [table.parts(key), unseal(key, value)]);
  }

  /** The database of a host that is starting. */
  async mount(life: Life) {
    this.#sync();
    const db = new MemoryLevel({ storeEncoding: 'utf8' });
    await db.batch(Array.from(this.#durable, ([key, value]) => ({ type: 'put', key, value })));
    const apply = db._batch.bind(db);
    db._batch = (operations, options) => this.#write(life, operations, options.sync, () => apply(operations, options));
    return db;
  }

  async #write(life: Life, operations, sync: boolean, apply) {
    if (this.writes + 1 === this.slowWrite) await new Promise((resolve) => life.at(life.now() + SLOW_MS, resolve));
    this.writing++;
    for (let turn = 0; turn < this.turns; turn++) await loopTurn();
    this.writing--;
    if (life.over) return NEVER();
    this.writes++;
    for (const plan of this.plans) plan.left--;
    const plan = this.plans.find(({ left }) => left <= 0);
    if (!plan || plan.landed) {
      this.#unsynced.push(...operations);
      await apply();
      // A write that fails may be readable, and yet not be synced.
      if (sync && plan?.do !== 'fail-write') this.#sync();
    }
    if (!plan) return;
    if (--plan.times === 0) this.plans.splice(this.plans.indexOf(plan), 1);
    if (plan.do === 'fail-write') {
      this.observe({ type: 'upset', by: 'failed write' });
      throw new Error('No space left on the simulated disk');
    }
    plan.left = plan.write;
    if (plan.powerCut) this.#unsynced = [];
    this.crash(plan);
    return NEVER();
  }

  #sync() {
    for (const { type, key, value } of this.#unsynced.splice(0)) {
      if (type === 'del' && key.startsWith(DRAFTS)) this.expiredDrafts.push(unseal(key, this.#durable.get(key)));
      if (type === 'del') this.#durable.delete(key);
      else this.#durable.set(key, value);
      if (type === 'put' && key.startsWith(STEPS)) this.observe({ type: 'step', step: unseal(key, value) });
    }
  }
}
