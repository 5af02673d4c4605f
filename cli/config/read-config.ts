import { dirname, resolve } from 'node:path';
import { readConfigFile, type Gap } from '../../adapters/config/read-file.ts';
import type { HostOptions } from '../../index.ts';
import { ConfigError } from '../../protocol/errors.ts';
import { dropAgentFiles, readAgentFiles } from './agent-files.ts';

type Fields = Record<string, unknown>;

const configError = (gaps: Gap[]) => new ConfigError(gaps.map(({ message }) => message).join('\n'));

/** A config file, and the files that it names, as the library's options. The library checks the values. */
export async function readConfig(file: string, env = process.env): Promise<HostOptions> {
  const { config, gaps } = await readConfigFile(file, env);
  if (gaps.length > 0) throw configError(gaps);
  await readAgentFiles(config, dirname(resolve(file)));
  return config;
}

/**
 * The same for a command that only reads or steers the store, and so must work in a shell that has no secrets.
 * A server that lacks a variable fails when it is dialled, and a model is never called.
 */
export async function readStoreConfig(file: string, env = process.env): Promise<HostOptions> {
  const { config, gaps } = await readConfigFile(file, env);
  dropAgentFiles(config);
  for (const gap of gaps) {
    const [section, name, key] = gap.path;
    if (section === 'store') throw configError([gap]);
    if (section === 'mcpServers' && key !== undefined) {
      const servers = config.mcpServers as Record<string, Fields>;
      const { access, allowFrom } = servers[name!]!;
      servers[name!] = {
        access: key === 'access' ? undefined : access,
        allowFrom,
        connect: () => Promise.reject(configError([gap])),
      };
    }
    if (section === 'agents' && key === 'fallbackModels')
      (config.agents as Record<string, Fields>)[name!]!.fallbackModels = [];
    if (section === 'agents' && key === 'model') {
      (config.agents as Record<string, Fields>)[name!]!.model = {
        provider: 'anthropic',
        id: 'unused',
        apiKey: 'unused',
      };
    }
  }
  return config;
}
