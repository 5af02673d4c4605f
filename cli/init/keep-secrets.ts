import { execFile } from 'node:child_process';
import { appendFile, open, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Refused } from '../../protocol/errors.ts';
import { parseEnv } from '../config/env-file.ts';

const OWNER_ONLY = 0o600;

/** What is added to a file starts on a line of its own, and ends its lines as the file does. */
function appended(text: string, lines: string[]): string {
  const end = text.includes('\r\n') ? '\r\n' : '\n';
  return (text === '' || text.endsWith('\n') ? '' : end) + lines.map((line) => line + end).join('');
}

/** The format has no escapes, so the quotes are chosen by what reads back. */
async function lineOf(name: string, value: string): Promise<string> {
  for (const quote of /^[\w.:/+=@-]+$/.test(value) ? [''] : ["'", '"', '`']) {
    const line = `${name}=${quote}${value}${quote}`;
    if ((await parseEnv(line))[name] === value) return line;
  }
  throw new Refused(`The value of ${name} cannot be written in a .env file. Set it in the environment.`);
}

/** Adds a line to the folder's `.gitignore`, unless it has one for that name. */
export async function ignoreInGit(folder: string, line: string): Promise<void> {
  const file = join(folder, '.gitignore');
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return '';
  });
  const nameIn = (pattern: string) => pattern.trimEnd().replace(/^\/|[/*]$/g, '');
  if (!text.split('\n').map(nameIn).includes(nameIn(line))) await appendFile(file, appended(text, [line]));
}

const isTrackedByGit = (folder: string) =>
  promisify(execFile)('git', ['ls-files', '--error-unmatch', '.env'], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: process.env.HOME },
  }).then(
    () => true,
    () => false,
  );

/** Adds to a `.env` that git ignores, and changes no line that is there. Resolves to what the user should be told. */
export async function keepSecrets(file: string, secrets: Map<string, string>): Promise<string[]> {
  const lines = await Promise.all(Array.from(secrets, ([name, value]) => lineOf(name, value)));
  const notes = [`Kept ${[...secrets.keys()].join(' and ')} in ${file}, which git ignores.`];
  const handle = await open(file, 'a+', OWNER_ONLY);
  try {
    const { mode } = await handle.stat();
    // Windows has no such permissions: there a file takes its folder's.
    if (process.platform !== 'win32' && mode & 0o077) {
      await handle.chmod(mode & 0o700);
      notes.push(`Others could read ${file}. Now only you can.`);
    }
    await handle.appendFile(appended(await handle.readFile('utf8'), lines));
  } finally {
    await handle.close();
  }
  if (await isTrackedByGit(dirname(file)))
    notes.push(`Warning: git tracks ${file} already. Before your next commit, run: git rm --cached ${file}`);
  return notes;
}
