/** `systemFile` and `toolsFrom`, which the library does not know. */
import { resolve } from 'node:path';
import { core } from 'zod';
import type { Tool } from '../../index.ts';
import { ConfigError, messageOf } from '../../protocol/errors.ts';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import { readText } from '../../adapters/config/read-text.ts';

type Fields = Record<string, unknown>;
type Report = (problem: unknown, ...path: PropertyKey[]) => void;

const agentsOf = ({ agents }: Fields) =>
  Object.entries(isRecord(agents) ? agents : {}).filter((entry): entry is [string, Fields] => isRecord(entry[1]));

function pathIn(folder: string, value: unknown): string {
  if (typeof value !== 'string' || value === '') throw new ConfigError('expected the path of a file');
  return resolve(folder, value);
}

async function readSystem({ system, systemFile }: Fields, folder: string): Promise<string> {
  if (system !== undefined) throw new ConfigError('give either "system" or "systemFile"');
  return (await readText(pathIn(folder, systemFile))).replace(/\r\n?/g, '\n');
}

async function readTools(paths: unknown, folder: string, report: Report): Promise<Tool[]> {
  const { importTools } = await import('./import-tools.ts');
  const found = new Map<string, { tool: Tool; file: string }>();
  if (!Array.isArray(paths)) report('expected a list of paths, such as ["./tools.mjs"]');
  for (const [index, path] of (Array.isArray(paths) ? paths : []).entries()) {
    try {
      const file = pathIn(folder, path);
      for (const tool of await importTools(file)) {
        const first = found.get(tool.name);
        if (!first) found.set(tool.name, { tool, file });
        // One tool may be exported twice, such as by its name and in an array.
        else if (first.tool !== tool) report(`${file}: another tool is named "${tool.name}", in ${first.file}`, index);
      }
    } catch (error) {
      report(error, index);
    }
  }
  return Array.from(found.values(), ({ tool }) => tool);
}

/** Puts `system` and `tools` in their place. The error names every mistake. */
export async function readAgentFiles(config: Fields, folder: string): Promise<void> {
  const mistakes: string[] = [];
  for (const [name, agent] of agentsOf(config)) {
    const report: Report = (problem, ...path) => {
      const place = core.toDotPath(['agents', name, ...path]);
      for (const line of messageOf(problem).split('\n')) mistakes.push(`${place}: ${line}`);
    };
    if (agent.systemFile !== undefined)
      agent.system = await readSystem(agent, folder).catch((error: unknown) => report(error, 'systemFile'));
    if (agent.tools !== undefined) report('unknown key. Name the modules that export them in "toolsFrom"', 'tools');
    if (agent.toolsFrom !== undefined)
      agent.tools = await readTools(agent.toolsFrom, folder, (problem, ...path) =>
        report(problem, 'toolsFrom', ...path),
      );
  }
  if (mistakes.length > 0) throw new ConfigError(mistakes.join('\n'));
  dropAgentFiles(config);
}

/** For a command that calls no model, and so must run nobody's module. */
export function dropAgentFiles(config: Fields): void {
  for (const [, agent] of agentsOf(config)) {
    delete agent.systemFile;
    delete agent.toolsFrom;
  }
}
