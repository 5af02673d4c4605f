import { z } from 'zod';
import { agentRecord, type AgentRecord } from '../../protocol/records.ts';
import { ListPager } from '../list-pager.ts';
import { Table, type Rows } from '../table.ts';

/** By agent: its record, with each long list in pages. Only an `AgentFile` can read those. */
export const agents = new Table(
  'Agent',
  ['text'],
  agentRecord
    .pick({ home: true, ephemeral: true, seq: true, turns: true, peers: true, usage: true })
    .extend({ charts: z.object({ turn: z.unknown() }) }),
);

/** By agent and id. A page never changes. */
export const listPages = new Table('List', ['text', 'text'], z.array(z.unknown()));

/** One agent's record, while it is in memory. Any number of saves cost one write for each commit. */
export class AgentFile {
  readonly #pager: ListPager;
  #unwritten: AgentRecord | undefined;

  constructor(
    private readonly store: Rows,
    private readonly agent: string,
  ) {
    this.#pager = new ListPager({
      newId: () => store.nextId(),
      get: (id) => store.need(listPages.key(agent, id)),
      put: (id, page) => store.put(listPages.key(agent, id), page),
    });
  }

  read(): AgentRecord | undefined {
    const row = this.store.get(agents.key(this.agent));
    return row && (this.#pager.unpack(row) as AgentRecord);
  }

  /** No part of `record` may be changed afterwards. */
  save(record: AgentRecord): void {
    if (!this.#unwritten) this.store.beforeCommit(this.flush);
    this.#unwritten = record;
  }

  /** Stages the record now, so that the agent can be read again. */
  readonly flush = (): void => {
    if (!this.#unwritten) return;
    this.store.put(agents.key(this.agent), this.#pager.pack(this.#unwritten) as AgentRecord);
    this.#unwritten = undefined;
  };
}
