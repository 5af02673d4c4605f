import type { AgentOptions, HostOptions, ServerOptions } from '../actors/options.ts';
import { readConfigFile } from '../adapters/config/read-file.ts';
import { ConfigError } from '../protocol/errors.ts';
import { isRecord } from '../protocol/mcpl-fields.ts';

/** All that says how a server is reached, or who may write to it: a recorded message had been let in. */
const OF_THE_SERVER = 'platform url token appToken headers command args env cwd type connect access allowFrom';
/** What only a real model reads, the user's own code, and wakes that the incident does not hold. */
const OF_THE_AGENT = 'model system systemFile providerOptions toolMode toolsFrom tools compact schedules';
const OF_THE_HOST = 'store metricsPort clock interpreter onReload';

function without<Value extends object>(value: Value, keys: string, path: string): Value {
  if (!isRecord(value)) throw new ConfigError(`${path}: expected an object`);
  const dropped = keys.split(' ');
  return Object.fromEntries(Object.entries(value).filter(([key]) => !dropped.includes(key))) as Value;
}

const eachWithout = <Value extends object>(section: Record<string, Value>, keys: string, path: string) =>
  Object.entries(section).map(([name, value]): [string, Value] => [name, without(value, keys, `${path}.${name}`)]);

export interface Rules {
  host: Omit<HostOptions, 'agents' | 'mcpServers' | 'store' | 'clock'>;
  servers: [string, ServerOptions][];
  agents: [string, Partial<AgentOptions>][];
}

/** The part of a config that decides. What reaches outside the process is left out, and with it every secret. */
export async function rulesOf(config: string | HostOptions): Promise<Rules> {
  // A variable that is not set stays as it was written.
  const options: HostOptions = typeof config === 'string' ? (await readConfigFile(config, process.env)).config : config;
  const { agents = {}, mcpServers = {}, ...host } = without(options, OF_THE_HOST, 'config');
  return {
    host,
    servers: eachWithout(mcpServers, OF_THE_SERVER, 'mcpServers'),
    agents: eachWithout(agents, OF_THE_AGENT, 'agents'),
  };
}

/** The names by which these rules pick out agents, servers, channels, people, tags and tools. */
export const namesIn = ({ servers, agents }: Rules): string[] => [
  ...servers.flatMap(([id, { sendTools = [] }]) => [id, ...sendTools]),
  ...agents.flatMap(([name, { allowedTools = [], toolRules = [], wake = [] }]) => [
    name,
    ...allowedTools,
    ...toolRules.flatMap(({ tools, onlyFor = [], approvers = [] }) => [...tools, ...onlyFor, ...approvers]),
    ...wake.flatMap(({ match = {} }) => Object.values(match).flatMap((value) => value ?? [])),
  ]),
];
