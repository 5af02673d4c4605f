import { Command } from 'commander';
import { createRequire } from 'node:module';
import { register as exportLog } from './commands/export.ts';
import { register as replay } from './commands/replay.ts';
import { register as why } from './commands/why.ts';

/** In the order of `--help`. Each loads the library inside its action, so that the others start fast. */
const COMMANDS: ((program: Command) => void)[] = [why, exportLog, replay];

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('sayso/package.json') as { version: string };
  const program = new Command('sayso')
    .description('Hosts LLM agents in chat channels, and decides where their words go.')
    .version(version)
    .showHelpAfterError('Add --help for usage and an example.')
    .exitOverride();
  for (const register of COMMANDS) register(program);
  return program;
}
