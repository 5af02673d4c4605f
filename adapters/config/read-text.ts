import { readFile } from 'node:fs/promises';
import { ConfigError, messageOf } from '../../protocol/errors.ts';

const PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'this is a folder, not a file',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'this is not UTF-8 text. Save it as UTF-8.',
};

export const problemOf = (error: unknown, problems?: Record<string, string>): string =>
  ({ ...PROBLEMS, ...problems })[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);

/** A UTF-8 file without its byte order mark. `problems` words the failures, by their codes. */
export async function readText(file: string, problems?: Record<string, string>): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (error) {
    throw new ConfigError(`${file}: ${problemOf(error, problems)}`);
  }
}
