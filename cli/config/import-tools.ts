import { readFile, realpath } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { toolMistakes } from '../../actors/options.ts';
import { systemClock, within } from '../../adapters/clock.ts';
import type { Tool } from '../../index.ts';
import { ConfigError, messageOf, stackOf } from '../../protocol/errors.ts';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import { problemOf } from '../../adapters/config/read-text.ts';

type Exports = Record<string, unknown>;

/** A top-level `await` that never ends would otherwise hold up every later reload. */
const IMPORT_MS = 30_000;

const commonJs = createRequire(import.meta.url).cache;
/** The last good import of each file. An unchanged module keeps its state, and its tools stay the same objects. */
const imported = new Map<string, { source: Buffer; exports: Exports }>();
const attempts = new Map<string, number>();

async function importAnew(file: string): Promise<Exports> {
  // Node keeps each URL's module for good, even one that threw.
  const attempt = attempts.get(file) ?? 0;
  attempts.set(file, attempt + 1);
  const url = pathToFileURL(file).href + (attempt > 0 ? `?reload=${attempt}` : '');
  Reflect.deleteProperty(commonJs, file);
  const module = await within(systemClock, IMPORT_MS, import(url) as Promise<Exports>).catch((error: unknown) => {
    const [, line] = /^:(\d+)/.exec(stackOf(error).split(url)[1] ?? '') ?? [];
    throw new Error(`it could not be imported: ${messageOf(error)}${line ? ` (line ${line})` : ''}`);
  });
  if (!module) throw new Error(`it had not finished loading after ${IMPORT_MS / 1000} s`);
  // All of `module.exports` is a CommonJS module's default export, and Node only guesses at the names in it.
  if (!commonJs[file]) return module;
  return isRecord(module.default) && !('run' in module.default) ? module.default : { default: module.default };
}

async function exportsOf(path: string): Promise<Exports> {
  const file = await realpath(path);
  const source = await readFile(file);
  if (!imported.get(file)?.source.equals(source)) imported.set(file, { source, exports: await importAnew(file) });
  return imported.get(file)!.exports;
}

/** The tools that a module exports. Each export must be a tool, or an array of tools. */
export async function importTools(file: string): Promise<Tool[]> {
  const exports = await exportsOf(file).catch((error: unknown) => {
    throw new ConfigError(`${file}: ${problemOf(error)}`);
  });
  const found = Object.entries(exports).flatMap(([name, value]): [string, unknown][] =>
    Array.isArray(value) ? value.map((each, index) => [`${name}[${index}]`, each]) : [[name, value]],
  );
  const mistakes = found.flatMap(([name, value]) => {
    const resembles = isRecord(value) && ('run' in value || 'input' in value);
    const problems = resembles
      ? toolMistakes(value)
      : ['expected { name, description, input, run }, or an array of those'];
    return problems.map((problem) => `${file}: the export ${name} is not a tool: ${problem}`);
  });
  if (found.length === 0) mistakes.push(`${file}: it exports no tool`);
  if (mistakes.length > 0) throw new ConfigError(mistakes.join('\n'));
  return found.map(([, tool]) => tool as Tool);
}
