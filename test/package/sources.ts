import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Folder } from './folder.ts';

/** A program of the checkout's. */
export const bin = (name) => resolve('node_modules/.bin', name);

/** The working tree as a git repository and as a tarball. They are made from a copy, since packing rebuilds dist/. */
export async function makeSources(scratch) {
  const copy = new Folder(join(scratch, 'repository'));
  const listed = await new Folder('.').run(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of listed.split('\0').filter(existsSync)) cpSync(file, join(copy.path, file));
  const git = (...args) => copy.run(['git', '-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args]);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--no-verify', '-m', 'The working tree');

  // What a used checkout has lying about, and a tarball must not take.
  mkdirSync(join(copy.path, 'dist'));
  copy.write('dist/renamed-since.js', '');
  mkdirSync(join(copy.path, 'examples/data'), { recursive: true });
  copy.write('examples/data/CURRENT', '');

  symlinkSync(resolve('node_modules'), join(copy.path, 'node_modules'));
  const tarball = join(copy.path, (await copy.run(['npm', 'pack', '--silent'])).trim().split('\n').at(-1));
  return { tarball, 'git URL': `git+${pathToFileURL(copy.path).href}` };
}
