import { filter, firstValueFrom } from 'rxjs';
import { within, type Clock } from '../../../adapters/clock.ts';
import { addressOf, familyOf } from '../../../protocol/agent-id.ts';
import { StoreError } from '../../../protocol/errors.ts';
import { isDamage } from '../../../store/checksum.ts';
import { idleForks, isStillIdle, reclaimAgents } from '../../../store/expiry.ts';
import { oneAtATime } from '../../../store/one-at-a-time.ts';
import { forget, purge, removeForks } from '../../../store/removal.ts';
import type { Store } from '../../../store/store.ts';
import { AgentFile } from '../../../store/tables/agents.ts';
import { erasures, forgetting, type ErasedPerson, type Erasure } from '../../../store/tables/forgetting.ts';
import type { Agent } from '../../agent/agent.ts';
import type { Outlets } from '../../outlets.ts';
import { resolveTo } from '../../schedules/configured.ts';
import type { Server } from '../../servers/server.ts';
import type { Registry } from '../registry.ts';
import { ApprovalsByAgent } from './approvals-by-agent.ts';
import { eraseFromAgent } from './erase-from-agent.ts';
import { eraseShared } from './erase-shared.ts';
import { findDirect, findHolders, withPeerForks } from './find-person.ts';
import { Marks } from './marks.ts';

interface Ports {
  store: Store;
  clock: Clock;
  outlets: Outlets;
  agents: Registry;
  servers: ReadonlyMap<string, Server>;
}

/** How long an agent that stays may take to hear how a post went, which would otherwise become unconfirmed. */
const RECEIPT_MS = 3000;
/** So many agents are erased from side by side, and share their commits. */
const HOLDERS_AT_ONCE = 16;

/**
 * Erases agents, conversations and people while the host goes on. Each erasure is noted in the store before anything is
 * deleted, and every part of it can be done twice, so that the next start finishes one that was cut off.
 */
export class Eraser {
  readonly #families = new Map<string, Promise<void>>();
  /** The forks that the erasure under way deletes. */
  #forks: string[] = [];

  constructor(private readonly ports: Ports) {}

  /** Runs one job at a time: an erasure writes rows again, which another, or expiry, might just have deleted. */
  readonly inTurn = oneAtATime();

  /** Whether an agent or a fork is being deleted. */
  isDoomed(id: string): boolean {
    return this.#families.has(familyOf(id)) || this.#forks.includes(id);
  }

  /** A second call joins the first, which alone may say when the agent can be loaded again. */
  forgetAgent(family: string): Promise<void> {
    const { store, agents } = this.ports;
    const joined = this.#families.get(family);
    if (joined) return joined;
    agents.forgetting.add(family);
    const done = this.inTurn(async () => {
      await this.#end((id) => familyOf(id) === family);
      await forget(store, family);
    })
      .finally(() => {
        this.#families.delete(family);
        // While the mark stays, the next start deletes the agent, so it must take in no new message.
        if (store.failure || !store.get(forgetting.key(family))) agents.forgetting.delete(family);
      })
      .catch(explainDamage);
    this.#families.set(family, done);
    return done;
  }

  async forgetFork(fork: string): Promise<void> {
    await this.inTurn(async () => this.#erase({ forks: await withPeerForks(this.ports.store, [fork]) })).catch(
      explainDamage,
    );
  }

  /** Resolves to whether anything of them was found. */
  forgetPerson(serverId: string, id: string): Promise<boolean> {
    return this.inTurn(async () => this.#erase(await findDirect(this.ports.store, serverId, id))).catch(explainDamage);
  }

  /** Deletes the forks that have been idle since `cutoff`. Their files are rewritten only once that is worth it. */
  expireIdle(cutoff: number): Promise<void> {
    const { store, agents } = this.ports;
    return this.inTurn(async () => {
      const scheduled = [...agents.definitions.values()].flatMap((definition) =>
        definition.settings.schedules.flatMap(({ to }) => {
          const resolved = resolveTo(definition, to);
          return 'place' in resolved ? addressOf(definition, resolved.place).id : [];
        }),
      );
      const idle = (await idleForks(store, cutoff)).filter(
        ([fork, seq]) => isStillIdle(store, fork, seq) && !scheduled.includes(fork),
      );
      if (idle.length === 0) return;
      const [forks, serial] = [idle.map(([fork]) => fork), store.nextId()];
      store.put(erasures.key(serial), { forks });
      await this.#removeForks(forks, serial, undefined);
      await reclaimAgents(
        store,
        idle.reduce((sum, [, seq]) => sum + seq, 0),
      );
    });
  }

  /** Finishes each erasure that a crash or a failed write cut off. One that meets damage waits for a repair. */
  async finish(): Promise<void> {
    const { store, agents, outlets } = this.ports;
    const [families, others] = await Promise.all([
      store.page(forgetting.range(), Infinity),
      store.page(erasures.range(), Infinity),
    ]);
    for (const [, { forks }] of others) agents.hold(forks);
    const jobs = [
      ...families.map(([[family]]) => this.forgetAgent(family)),
      ...others.map(([[serial], { forks }]) =>
        this.inTurn(async () => {
          // A job that outlived a failed write may have finished it meanwhile.
          const left = store.get(erasures.key(serial));
          if (left) await this.#erase(left, serial, true);
          for (const fork of forks) if (!left?.forks.includes(fork)) await agents.release(fork);
        }).catch(explainDamage),
      ),
    ];
    const report = (error: unknown) => {
      if (!isDamage(error)) throw error;
      outlets.trace({ type: 'host:error', reason: error.message });
    };
    await Promise.all(jobs.map((job) => job.catch(report)));
  }

  async #erase({ forks, person }: Erasure, serial = this.ports.store.nextId(), isResumed = false): Promise<boolean> {
    const { store, agents } = this.ports;
    let found = forks.length > 0;
    store.put(erasures.key(serial), { forks, person });
    agents.hold(forks);
    this.#forks = forks;
    await this.#end((id) => forks.includes(id));
    await purge(store, async () => {
      if (person) found = (await this.#erasePerson(person, forks, serial, isResumed)) || found;
      await this.#removeForks(forks, serial, { forks: [] });
    });
    this.#forks = [];
    store.delete(erasures.key(serial));
    await store.committed();
    return found;
  }

  /** The note stops naming the forks before they can begin afresh, or the next start would delete them again. */
  async #removeForks(forks: string[], serial: string, left: Erasure | undefined): Promise<void> {
    const { store, agents } = this.ports;
    agents.hold(forks);
    await store.committed();
    await removeForks(store, forks, serial);
    store.put(erasures.key(serial), left);
    await store.committed();
    for (const fork of forks) await agents.release(fork);
  }

  async #erasePerson(person: ErasedPerson, doomed: string[], serial: string, isResumed: boolean): Promise<boolean> {
    const { store, agents, servers, clock } = this.ports;
    const marks = new Marks(person, serial);
    // First, so that no new thread is shown their words while the agents are being searched.
    const found = await eraseShared(store, person, marks, serial, servers.get(person.serverId));
    const holders = [...(await findHolders(store, marks))].filter((id) => !doomed.includes(id));
    const approvalIds = new ApprovalsByAgent(store);
    const changed = new Set<string>();
    const eraseFrom = async (id: string) => {
      try {
        await this.#suspend(id, marks);
        for (const chapter of await eraseFromAgent(store, id, marks, approvalIds, clock.now())) changed.add(chapter);
      } finally {
        await agents.release(id);
      }
    };
    for (let first = 0; first < holders.length; first += HOLDERS_AT_ONCE) {
      // None may still be writing when a failure lets the next job begin.
      const results = await Promise.allSettled(holders.slice(first, first + HOLDERS_AT_ONCE).map(eraseFrom));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    }
    // The chapters that an earlier attempt changed can no longer be told from the others.
    await store.index.erase(({ chapter }) => isResumed || changed.has(chapter));
    return found || holders.length > 0;
  }

  /** Ends all work of agents that are about to be deleted, and takes them out of memory. */
  async #end(picks: (id: string) => boolean): Promise<void> {
    const { store, agents, servers } = this.ports;
    const loaded = agents.loaded.filter(({ id }) => picks(id));
    for (const agent of loaded) for (const type of ['stop', 'abort', 'halt'] as const) agent.send({ type });
    await store.committed();
    await Promise.all(loaded.map((agent) => agents.unload(agent)));
    agents.dismiss(picks);
    for (const { owed } of servers.values()) owed.forget(({ agent }) => picks(agent));
    await store.committed();
  }

  /** Takes an agent that stays out of memory, as a restart would. A turn that is for the person alone does not go on. */
  async #suspend(id: string, marks: Marks): Promise<void> {
    const { store, agents, clock, outlets } = this.ports;
    const isInTurn = new AgentFile(store, id).read()?.charts.turn;
    const agent = isInTurn ? agents.find(id) : agents.loaded.find((loaded) => loaded.id === id);
    agents.hold([id]);
    if (!agent) return;
    const { turn } = agent.charts;
    agent.send({ type: 'stop' });
    if (turn && marks.isOnlyFor(turn.people, turn.candidates)) agent.send({ type: 'abort' });
    if (isPosting(agent)) {
      const settled = outlets.steps$.pipe(filter(() => !isPosting(agent)));
      await within(clock, RECEIPT_MS, firstValueFrom(settled, { defaultValue: undefined }));
    }
    agent.send({ type: 'halt' });
    await store.committed();
    await agents.unload(agent);
  }
}

/** A row that cannot be read may hold what was to be erased, so an erasure does not pass over it. */
function explainDamage(error: unknown): never {
  if (!isDamage(error)) throw error;
  const remedy = 'Stop the host, run "sayso verify --repair", and repeat it on the new store.';
  throw new StoreError('damaged', `${error.message} So an erasure is not finished. ${remedy}`);
}

const isPosting = ({ isGone, charts }: Agent) => !isGone && Boolean(charts.states().deliveries?.includes('attempting'));
