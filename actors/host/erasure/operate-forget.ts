import { familyOf } from '../../../protocol/agent-id.ts';
import { inline } from '../../../protocol/conversation.ts';
import { Refused } from '../../../protocol/errors.ts';
import type { Operator } from '../../../protocol/operator.ts';
import type { Store } from '../../../store/store.ts';
import { agents as records } from '../../../store/tables/agents.ts';
import { servers as remembered } from '../../../store/tables/servers.ts';
import type { Scheduler } from '../../schedules/scheduler.ts';
import type { Server } from '../../servers/server.ts';
import { splitPerson } from '../operate-access.ts';
import type { Registry } from '../registry.ts';
import { resolveAgent } from '../resolve-agent.ts';
import type { Eraser } from './eraser.ts';
import { findUnattributed } from './find-person.ts';

interface Ports {
  store: Store;
  agents: Registry;
  servers: ReadonlyMap<string, Server>;
  eraser: Eraser;
  scheduler: Scheduler;
}

/** The operator's `forget`. It also takes an agent or a server that has left the config. */
export function operateForget(ready: () => Ports): Pick<Operator, 'forget'> {
  async function forgetPerson(who: string): Promise<string[]> {
    const { store, servers, eraser } = ready();
    const stored = (await store.page(remembered.range(), Infinity)).map(([[id]]) => id);
    const known = [...new Set([...servers.keys(), ...stored])];
    // A program names its own people under any prefix.
    const prefix = /^[^/]+(?=\/.)/.exec(who) ?? [];
    const { serverId, id } = splitPerson(who, [...known, ...prefix]);
    const wasStored = await eraser.forgetPerson(serverId, id);
    const unattributed = await findUnattributed(store, serverId);
    if (!wasStored && unattributed.length === 0)
      throw new Refused(
        `Nothing is stored of ${inline(who, 300)}. A person is named by their id, not by their name. The servers: ${known.join(', ') || 'none'}.`,
      );
    return unattributed;
  }

  async function forgetAgent(name: string): Promise<void> {
    const { store, agents, eraser } = ready();
    const id = resolveAgent({ store, agents }, name);
    if (id.includes('/')) {
      if (store.get(records.key(id)) ?? agents.loaded.some((agent) => agent.id === id)) return eraser.forgetFork(id);
      if (agents.definitions.get(familyOf(id))?.settings.forks === false)
        throw new Refused(`${familyOf(id)} has one history for all its conversations. Forget all of it, or a person.`);
      throw new Refused(`No conversation "${inline(name)}" is stored.`);
    }
    if (!agents.definitions.has(id)) {
      const found = await Promise.all(records.ofFamily(id).map((range) => store.page(range, 1)));
      if (found.flat().length === 0) throw agents.unavailable(id);
    }
    await eraser.forgetAgent(id);
  }

  return {
    async forget(what) {
      const { scheduler } = ready();
      let mayRemainIn: string[] = [];
      if (typeof what === 'string') await forgetAgent(what);
      else if (typeof (what as typeof what | null)?.person === 'string') mayRemainIn = await forgetPerson(what.person);
      else throw new Refused('forget takes the name of an agent or a fork, or { person: "SERVER/ID" }.');
      // The config's schedules have gone with the others.
      await scheduler.follow();
      return { mayRemainIn };
    },
  };
}
