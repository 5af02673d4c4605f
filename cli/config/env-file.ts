/** The `.env` beside a config. */
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ConfigError, messageOf } from '../../protocol/errors.ts';
import { warn } from '../output.ts';

/** The variables that the file has set, as against those of the real environment. */
let fromFile: Record<string, string> = {};

export const envFileOf = (config: string): string => join(dirname(config), '.env');

/** Node's own parser lets a line that it cannot read swallow the next one. */
export const parseEnv = async (text: string): Promise<Record<string, string>> =>
  (await import('dotenv')).default.parse(text);

/** Empty if there is no such file. A folder of that name is usually a Python environment. */
export async function readEnvFile(file: string): Promise<Record<string, string>> {
  try {
    return await parseEnv(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)));
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(code)) return {};
    const isEncoding = code === 'ERR_ENCODING_INVALID_ENCODED_DATA';
    throw new ConfigError(`${file}: ${isEncoding ? 'this is not UTF-8 text. Save it as UTF-8.' : messageOf(error)}`);
  }
}

/**
 * Sets the variables that are not set already. No child process inherits them: each gets a short, fixed list.
 * A file that cannot be read is no failure, as most commands need no secret.
 */
export async function loadEnvFile(config: string): Promise<void> {
  const values = await readEnvFile(envFileOf(config)).catch((error: unknown) =>
    warn(`Warning: no variable was read from ${messageOf(error)}`),
  );
  setVariables(values ?? {});
}

/** Reads the file again, and runs `use`. If that finds a mistake, the variables are put back as they were. */
export async function withNewEnvFile<Result>(config: string, use: () => Promise<Result>): Promise<Result> {
  const before = fromFile;
  setVariables(await readEnvFile(envFileOf(config)));
  try {
    return await use();
  } catch (error) {
    if (error instanceof ConfigError) setVariables(before);
    throw error;
  }
}

function setVariables(values: Record<string, string>): void {
  for (const name of Object.keys(fromFile)) Reflect.deleteProperty(process.env, name);
  fromFile = Object.fromEntries(Object.entries(values).filter(([name]) => process.env[name] === undefined));
  Object.assign(process.env, fromFile);
}
