import type { JSONPath } from 'jsonc-parser';
import { dirname, resolve } from 'node:path';
import { core } from 'zod';
import { fileConfig } from '../../protocol/config.ts';
import { ConfigError } from '../../protocol/errors.ts';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import { parseJsonc } from './parse-jsonc.ts';
import { readText } from './read-text.ts';

type Fields = Record<string, unknown>;

/** A `${VAR}` that could not be read, and stands as it was written. */
export interface Gap {
  path: JSONPath;
  message: string;
}

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(:[^}]*)?\}/g;

const PROBLEMS = {
  ENOENT: 'there is no such file. Write one with "sayso init", or name yours with --config.',
  EISDIR: 'this is a folder, not a config file',
};

/** A config file with its variables and paths filled in. No value is checked, and no file that it names is read. */
export async function readConfigFile(file: string, env: NodeJS.ProcessEnv): Promise<{ config: Fields; gaps: Gap[] }> {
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
