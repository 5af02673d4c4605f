import type { JSONPath } from 'jsonc-parser';
import { dirname, resolve } from 'node:path';
import { core } from 'zod';
import type { HostOptions } from '../../index.ts';
import { fileConfig } from '../../protocol/config.ts';
import { ConfigError } from '../../protocol/errors.ts';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import { dropAgentFiles, readAgentFiles } from './agent-files.ts';
import { parseJsonc } from './parse-jsonc.ts';
import { readText } from './read-text.ts';

type Fields = Record<string, unknown>;

/** A `${VAR}` that could not be read, and stands as it was written. */
interface Gap {
  path: JSONPath;
  message: string;
}

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(:[^}]*)?\}/g;

const PROBLEMS = {
  ENOENT: 'there is no such file. Write one with "sayso init", or name yours with --config.',
  EISDIR: 'this is a folder, not a config file',
};

const configError = (gaps: Gap[]) => new ConfigError(gaps.map(({ message }) => message).join('\n'));

/** A config file, and the files that it names, as the library's options. The library checks the values. */
export async function readConfig(file: string, env = process.env): Promise<HostOptions> {
  const { config, gaps } = await read(file, env);
  if (gaps.length > 0) throw configError(gaps);
  await readAgentFiles(config, dirname(resolve(file)));
  return config;
}

/**
 * The same for a command that only reads or steers the store, and so must work in a shell that has no secrets.
 * A server that lacks a variable fails when it is dialled, and a model is never called.
 */
export async function readStoreConfig(file: string, env = process.env): Promise<HostOptions> {
  const { config, gaps } = await read(file, env);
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

/** A config as it is written, for a caller that dials nothing. A variable that is not set stays as `${VAR}`. */
export const readSettings = async (file: string, env = process.env): Promise<HostOptions> =>
  (await read(file, env)).config;

async function read(file: string, env: NodeJS.ProcessEnv): Promise<{ config: Fields; gaps: Gap[] }> {
  const gaps: Gap[] = [];
  const substitute = (value: string, path: JSONPath) =>
    value.replace(VARIABLE, (whole, escape: string, name: string, modifier?: string) => {
      if (escape) return whole.slice(1);
      if (!modifier && typeof env[name] === 'string') return env[name];
      const problem = modifier
        ? 'a variable is written ${NAME}, with no ":"; write $${ for those two characters themselves'
        : `the environment variable ${name} is not set`;
      gaps.push({ path, message: `${core.toDotPath(path)}: ${problem}` });
      return whole;
    });

  const config = parseJsonc(await readText(file, PROBLEMS), file, substitute);
  if (!isRecord(config)) throw new ConfigError(`${file}: expected an object, { … }`);
  anchorPaths(config, dirname(resolve(file)));
  return { config, gaps };
}

/** Makes paths relative to the file. A value that is no path is left as it is, for the library to name. */
function anchorPaths(config: Fields, folder: string): void {
  const anchor = (path: unknown) => (typeof path === 'string' && path !== '' ? resolve(folder, path) : path);
  const { store = fileConfig.shape.store.parse(undefined) } = config;
  config.store = anchor(store);

  // A program's bare name is for PATH to find.
  const anchorProgram = (owner: Fields, key: string) => {
    if (typeof owner[key] === 'string' && /^\S*[/\\]/.test(owner[key])) owner[key] = anchor(owner[key]);
  };
  const entriesOf = (section: unknown) => (isRecord(section) ? Object.values(section).filter(isRecord) : []);
  for (const server of entriesOf(config.mcpServers)) {
    if (server.command === undefined) continue;
    const { cwd = '.' } = server;
    server.cwd = anchor(cwd);
    anchorProgram(server, 'command');
  }
  for (const { codeExecution } of entriesOf(config.agents)) {
    if (isRecord(codeExecution)) anchorProgram(codeExecution, 'python');
  }
}
