import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, posix, relative, sep } from 'node:path';
import type { ModelConfig } from '../../protocol/config.ts';
import { Refused } from '../../protocol/errors.ts';
import { envFileOf, readEnvFile } from '../config/env-file.ts';
import { DEFAULT_CONFIG, type ConfigFlag } from '../options.ts';
import { numbered, print } from '../output.ts';
import { chooseModel } from './choose-model.ts';
import { chooseServer } from './choose-server.ts';
import { ignoreInGit, keepSecrets } from './keep-secrets.ts';
import type { PlatformName } from './platforms.ts';
import type { Questions } from './questions.ts';
import { Secrets } from './secrets.ts';
import { starter, STORE_FOLDER } from './starter.ts';

const SCHEMA = 'node_modules/sayso/sayso.schema.json';

export interface InitFlags extends ConfigFlag {
  platform?: PlatformName;
  url?: string;
  allow?: string[];
  model?: ModelConfig;
  baseUrl?: string;
  saveSecrets?: boolean;
}

/** Asks what the flags leave open, if there is someone to ask. Nothing is written before the last answer. */
export async function setUp(flags: InitFlags, ask?: Questions): Promise<void> {
  const { config, saveSecrets = false } = flags;
  const exists = new Refused(`${config} exists already, and was left as it is.`);
  if (existsSync(config)) throw exists;
  const envFile = envFileOf(config);
  const inFile = ask || saveSecrets ? await readEnvFile(envFile) : {};
  const secrets = new Secrets(envFile, inFile, { ask, savesEnvironment: saveSecrets });
  const server = await chooseServer(flags, secrets, ask);
  const model = await chooseModel(flags, secrets, ask);

  await mkdir(dirname(config), { recursive: true });
  // The `.env` too, since the next steps may have the user write it.
  for (const line of ['.env', `/${STORE_FOLDER}/`]) await ignoreInGit(dirname(config), line);
  const notes = secrets.toKeep.size > 0 ? await keepSecrets(envFile, secrets.toKeep) : [];
  const schema = relative(dirname(config), SCHEMA).replaceAll(sep, posix.sep);
  await writeFile(config, starter(schema, server, model), { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST' ? exists : error;
  });

  const flag = config === DEFAULT_CONFIG ? '' : ` --config ${JSON.stringify(config)}`;
  const steps = [
    ...(server?.before ?? []),
    ...secrets.toSet,
    ...(server ? [] : ['Add your connector under "mcpServers", if you have one.']),
    `Check it all:  npx sayso doctor${flag}`,
    `Start it:      npx sayso run${flag}`,
    ...(server?.after ?? []),
  ];
  print([...(ask ? [''] : []), ...notes, `Wrote ${config}. Next:\n`, numbered(steps)].join('\n'));
}
