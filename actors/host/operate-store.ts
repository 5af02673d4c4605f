import type { Operator } from '../../protocol/operator.ts';
import { References } from '../../store/references.ts';
import type { Store } from '../../store/store.ts';
import { agents } from '../../store/tables/agents.ts';

/** Each is read without a pause, so that no commit comes between its rows. */
const AGENTS_AT_ONCE = 20;

/** The operator's calls that read the store as a whole. */
export const operateStore = (ready: () => { store: Store }): Pick<Operator, 'rows' | 'brokenReferences'> => ({
  async *rows() {
    yield* ready().store.rows();
  },

  async brokenReferences(after) {
    const { store } = ready();
    const range = agents.range();
    if (after !== undefined) range.gte = agents.range(after).lt;
    const ids = (await store.page(range, AGENTS_AT_ONCE)).map(([[id]]) => id);
    // The latest record of an agent in memory is staged only as a commit begins.
    const problems = await new Promise<string[]>((resolve, reject) => {
      store.beforeCommit(() =>
        queueMicrotask(() =>
          resolve(ids.filter((id) => store.get(agents.key(id))).flatMap((id) => new References(store, id).problems())),
        ),
      );
      store.committed().catch(reject);
    });
    return { problems, last: ids.at(-1) };
  },
});
