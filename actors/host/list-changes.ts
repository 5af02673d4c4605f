import type { Change } from '../../protocol/operator.ts';
import type { Definition } from '../agent/definition.ts';
import type { Wiring } from '../options.ts';
import { changedKeys } from '../same-settings.ts';
import type { Server } from '../servers/server.ts';

/** The host applies these itself, so they need no new connection. */
const ACCESS_KEYS = ['access', 'allowFrom'];

function compare<Live, Settings>(
  kind: Change['kind'],
  live: ReadonlyMap<string, Live>,
  wanted: Record<string, Settings>,
  keysOf: (live: Live, settings: Settings) => string[],
): Change[] {
  const removed = [...live.keys()].filter((name) => !Object.hasOwn(wanted, name));
  const others = Object.entries(wanted).flatMap(([name, settings]): Change[] => {
    if (!live.has(name)) return [{ kind, name, action: 'added', keys: [] }];
    const keys = keysOf(live.get(name)!, settings);
    const reconnects = kind === 'server' && keys.some((key) => !ACCESS_KEYS.includes(key));
    return keys.length > 0 ? [{ kind, name, action: reconnects ? 'reconnected' : 'updated', keys }] : [];
  });
  return [...others, ...removed.map((name): Change => ({ kind, name, action: 'removed', keys: [] }))];
}

/** What must be done to a host's agents and servers to make them those of `wanted`. */
export const listChanges = (
  definitions: ReadonlyMap<string, Definition>,
  servers: ReadonlyMap<string, Server>,
  wanted: Wiring,
): Change[] => [
  ...compare('agent', definitions, wanted.agents, (definition, settings) => definition.changesTo(settings)),
  ...compare('server', servers, wanted.mcpServers, (server, settings) => changedKeys(server.settings, settings)),
];
