import type { Operator } from '../../protocol/operator.ts';
import { lostRecord, References, withoutRecord } from '../../store/references.ts';
import type { Store } from '../../store/store.ts';
import { agents } from '../../store/tables/agents.ts';
import type { Eraser } from './erasure/eraser.ts';

/** Each is read without a pause, so that no commit comes between its rows. */
const AGENTS_AT_ONCE = 20;

async function brokenReferences(store: Store, after: string | undefined) {
  const range = agents.range();
  if (after !== undefined) range.gte = agents.range(after).lt;
  const ids = (await store.page(range, AGENTS_AT_ONCE)).map(([[id]]) => id);
  // The latest record of an agent in memory is staged only as a commit begins.
  const problems = await new Promise<string[]>((resolve, reject) => {
    store.beforeCommit(() => queueMicrotask(() => resolve(ids.flatMap((id) => new References(store, id).problems()))));
    store.committed().catch(reject);
  });
  const last = ids.at(-1);
  for await (const agent of withoutRecord(store, after, last)) problems.push(lostRecord(agent));
  return { problems, last };
}

/** The operator's calls that read the store as a whole. */
export const operateStore = (
  ready: () => { store: Store; eraser: Eraser },
): Pick<Operator, 'rows' | 'brokenReferences'> => ({
  async *rows() {
    // An erasure interrupts a reader, so this one waits for any that is under way.
    await ready().eraser.inTurn(() => Promise.resolve());
    yield* ready().store.rows();
  },

  // An agent that an erasure or expiry has half deleted is not damaged.
  brokenReferences: async (after) => ready().eraser.inTurn(() => brokenReferences(ready().store, after)),
});
