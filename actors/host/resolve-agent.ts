import { resolveTarget } from '../../machines/rules/targets.ts';
import { familyOf, forkName } from '../../protocol/agent-id.ts';
import { surface } from '../../protocol/conversation.ts';
import type { Store } from '../../store/store.ts';
import { agents as records } from '../../store/tables/agents.ts';
import type { Registry } from './registry.ts';

/** The id of the fork that `ada/#general` means, or `#general` if there is one agent. Any other name stays as it is. */
export function resolveAgent({ store, agents }: { store: Store; agents: Registry }, name: string): string {
  const exists = (id: string) =>
    store.get(records.key(id)) !== undefined || agents.loaded.some((agent) => agent.id === id);
  const [only, another] = agents.definitions.keys();
  const full = /^[#@]/.test(name) && only && !another ? `${only}/${name}` : name;
  const definition = agents.definitions.get(familyOf(full));
  if (!definition || full === definition.name || exists(name)) return name;
  const target = full.slice(definition.name.length + 1);
  const resolved = resolveTarget(
    target,
    definition.servers.map(({ channels }) => channels),
  );
  const places = [...('place' in resolved ? [resolved.place] : []), surface(target)];
  return places.map((place) => forkName(definition.name, place)).find(exists) ?? name;
}
