import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Operator } from '../../protocol/operator.ts';
import type { Store } from '../../store/store.ts';
import type { Server } from '../servers/server.ts';

interface Ports {
  store: Store;
  servers: ReadonlyMap<string, Server>;
}

/** A server's id may hold a slash of its own. */
export function splitPerson(who: string, serverIds: string[]): { serverId: string; id: string } {
  const [serverId] = serverIds
    .filter((id) => who.startsWith(`${id}/`) && who.length > id.length + 1)
    .sort((a, b) => b.length - a.length);
  if (serverId !== undefined) return { serverId, id: who.slice(serverId.length + 1) };
  throw new Refused(`"${inline(who)}" is not SERVER/ID. The servers: ${serverIds.join(', ') || 'none'}.`);
}

/** The operator's calls about who may talk. */
export function operateAccess(ready: () => Ports): Pick<Operator, 'access' | 'allow' | 'disallow'> {
  function split(who: string) {
    const { servers } = ready();
    const { serverId, id } = splitPerson(who, [...servers.keys()]);
    return { access: servers.get(serverId)!.access, id };
  }

  return {
    async access() {
      const all = Array.from(ready().servers.values(), ({ access }) => access);
      const known = await Promise.all(all.map((access) => access.known()));
      return { strangers: all.flatMap(({ strangers }) => strangers), known: known.flat() };
    },

    async allow(who) {
      const { access, id } = split(who);
      const released = access.allow(id);
      await ready().store.committed();
      return released;
    },

    async disallow(who) {
      const { access, id } = split(who);
      access.disallow(id);
      await ready().store.committed();
    },
  };
}
