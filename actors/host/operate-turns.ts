import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Moved, Operator } from '../../protocol/operator.ts';
import { backwards } from '../../store/backwards.ts';
import { References } from '../../store/references.ts';
import type { Store } from '../../store/store.ts';
import { history } from '../../store/tables/history.ts';
import { items } from '../../store/tables/items.ts';
import { turns } from '../../store/tables/turns.ts';
import type { Agent } from '../agent/agent.ts';

const DEFAULT_LIMIT = 50;
const EXCERPT_CHARS = 80;
const FORMAT_1 = 'Turns from before the store was upgraded from format 1 cannot be reached.';

function assertCount(name: string, count: number): void {
  if (!Number.isInteger(count) || count < 1) throw new Refused(`${name} must be a whole number above 0.`);
}

const forkHint = ({ id, kind, definition }: Agent) =>
  kind === 'main' && definition.settings.forks
    ? ` Each of its conversations has a history of its own: name one, as in ${id}/#general.`
    : '';

/** The operator's calls that list and move the branches of one history. `find` loads an agent or a fork. */
export function operateTurns(
  ready: () => { store: Store },
  find: (name: string) => Agent,
): Pick<Operator, 'turns' | 'undo' | 'checkout'> {
  const rowOf = (agent: string, turn: number) => (turn > 0 ? ready().store.get(turns.key(agent, turn)) : undefined);

  async function numberOf(agent: Agent, id: string): Promise<number> {
    const { store } = ready();
    await store.committed();
    for await (const [[, turn], row] of backwards(store, turns, turns.range(agent.id)))
      if (turn > 0 && row.id === id) return turn;
    const hint = store.get(turns.key(agent.id, 0)) ? ` ${FORMAT_1}` : forkHint(agent);
    throw new Refused(`${agent.id} has no recorded turn "${inline(String(id))}". \`sayso turns\` lists them.${hint}`);
  }

  /** It is read from the history each time, so that an erasure reaches it. */
  function excerptOf(agent: string, first: number, end: number): string | undefined {
    const { store } = ready();
    for (let id = first; id < end; id++) {
      const entry = store.get(history.key(agent, id));
      if (entry?.role !== 'user') continue;
      const part = entry.parts.findLast((each) => each.type === 'item');
      const text = part && store.get(items.key(agent, part.item))?.content.find((each) => each.type === 'text')?.text;
      return text ? inline(text, EXCERPT_CHARS) : undefined;
    }
    return undefined;
  }

  function betweenTurns(name: string): Agent {
    const agent = find(name);
    if (agent.charts.turn) throw new Refused(`${agent.id} is in a turn. Abort it first, or wait for its end.`);
    return agent;
  }

  async function move(agent: Agent, turn: number): Promise<Moved> {
    const { store } = ready();
    const { id, branches } = agent;
    const moved = { agent: id, from: rowOf(id, branches.head)?.id ?? null, to: rowOf(id, turn)?.id ?? null };
    if (turn === branches.head) return moved;
    const view = branches.viewAt(turn);
    if (!view) throw new Refused(turn === 0 ? FORMAT_1 : `The record of that turn of ${id} was lost to damage.`);
    if (!new References(store, id).hasAllOf(view))
      throw new Refused(`Part of the history that ${id} had then was lost to damage, so it cannot go back there.`);
    agent.send({ type: 'checkout', turn, turnId: moved.to });
    if (agent.isGone) throw new Refused(`${id} had a fault, and its history has not moved.`);
    await store.committed();
    return moved;
  }

  return {
    async turns(name, { limit = DEFAULT_LIMIT, before } = {}) {
      assertCount('The limit', limit);
      const { store } = ready();
      const range = turns.range(find(name).id);
      if (before !== undefined) range.lt = turns.key(find(name).id, await numberOf(find(name), before));
      await store.committed();
      // Newest first. The one row more says where the history of the oldest begins.
      const rows = await store.page(range, limit + 1, true);
      const agent = find(name);
      const { head } = agent.branches;
      const oldest = Math.max(rows.at(-1)?.[0][1] ?? Infinity, 1);
      const seen = new Set<number>();
      for (let turn = head; turn >= oldest; turn = rowOf(agent.id, turn)?.parent ?? 0) seen.add(turn);
      return rows
        .map(([[, turn], row], at) => ({ turn, row, first: rows[at + 1]?.[1].history.next ?? 1 }))
        .filter(({ turn }) => turn > 0)
        .slice(0, limit)
        .map(({ turn, row, first }) => ({
          id: row.id,
          parent: rowOf(agent.id, row.parent)?.id ?? null,
          endedAt: row.at,
          state: turn === head ? 'head' : seen.has(turn) ? 'past' : 'abandoned',
          excerpt: excerptOf(agent.id, first, row.history.next),
        }));
    },

    async undo(name, count = 1) {
      assertCount('The number of turns', count);
      const agent = betweenTurns(name);
      let turn = agent.branches.head;
      for (let undone = 0; undone < count; undone++) {
        const row = rowOf(agent.id, turn);
        if (!row) {
          const hint = agent.branches.viewAt(0)?.head === 0 ? forkHint(agent) : ` ${FORMAT_1}`;
          const has = undone === 0 ? 'no turn' : undone === 1 ? 'only 1 turn' : `only ${undone} turns`;
          throw new Refused(`${agent.id} has ${has} to undo.${hint}`);
        }
        turn = row.parent;
      }
      return move(agent, turn);
    },

    async checkout(name, id) {
      const turn = await numberOf(betweenTurns(name), id);
      // A turn may have begun meanwhile.
      return move(betweenTurns(name), turn);
    },
  };
}
