// Writes a .cjs and a .d.cts beside each module of the library in dist/, for jest and for older Nodes' `require`.
// File by file, so that the entry points share their classes, what loads lazily still does, and assets stay beside.
import { build } from 'esbuild';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const NOT_LIBRARY = /^(cli|visualiser[\\/](page|drawing))[\\/]/;
const files = readdirSync('dist', { recursive: true })
  .filter((file) => !NOT_LIBRARY.test(file))
  .map((file) => join('dist', file));

const keepImports = {
  name: 'keep-imports',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\..*\.js$/ }, ({ kind, path }) =>
      kind === 'entry-point' ? undefined : { path: path.replace(/js$/, 'cjs'), external: true },
    ),
};

await build({
  entryPoints: files.filter((file) => file.endsWith('.js')),
  outbase: 'dist',
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  // Only a bundle's imports go through a plugin. All of them stay outside it.
  bundle: true,
  packages: 'external',
  plugins: [keepImports],
  platform: 'node',
  format: 'cjs',
  // Under jest, `import()` needs a flag.
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'moduleUrl' },
  inject: ['tools/module-url.mjs'],
  logOverride: { 'empty-import-meta': 'error' },
});

for (const file of files.filter((name) => name.endsWith('.d.ts'))) {
  const types = readFileSync(file, 'utf8').replace(/((?:from |import ?\(?)['"]\.[^'"]*)\.[jt]s(?=['"])/g, '$1.cjs');
  writeFileSync(file.replace(/ts$/, 'cts'), types);
}
