// Prints the state of the process, before and after the package is imported.
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate } from 'node:timers/promises';

const state = () => ({
  // zod keeps its own registry there.
  globals: Reflect.ownKeys(globalThis)
    .map(String)
    .filter((name) => !name.startsWith('__zod_')),
  listeners: process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
  // The loader's own requests to the file system may still be closing.
  resources: process.getActiveResourcesInfo().filter((kind) => !/Req/.test(kind)),
  addons: Object.keys(createRequire(import.meta.url).cache).filter((file) => file.endsWith('.node')),
  variables: Object.keys(process.env),
  files: readdirSync('.'),
});

// Node opens these at their first use, which a dependency's look at `isTTY` is.
void [process.stdout, process.stderr];
const before = state();
for (const name of ['sayso', 'sayso/connector', 'sayso/testing', 'sayso/visualiser']) await import(name);
await setImmediate();
console.log(JSON.stringify({ before, after: state() }));
