import { Command } from 'commander';
import { createRequire } from 'node:module';
import { register as allow } from './commands/allow.ts';
import { register as approvals } from './commands/approvals.ts';
import { register as controls } from './commands/controls.ts';
import { register as demo } from './commands/demo.ts';
import { register as doctor } from './commands/doctor.ts';
import { register as drafts } from './commands/drafts.ts';
import { register as exportLog } from './commands/export.ts';
import { register as forget } from './commands/forget.ts';
import { register as init } from './commands/init.ts';
import { register as inspect } from './commands/inspect.ts';
import { register as keepStore } from './commands/keep-store.ts';
import { register as reload } from './commands/reload.ts';
import { register as replay } from './commands/replay.ts';
import { register as run } from './commands/run.ts';
import { register as schedules } from './commands/schedules.ts';
import { register as status } from './commands/status.ts';
import { register as undo } from './commands/undo.ts';
import { register as why } from './commands/why.ts';
import { loadEnvFile } from './config/env-file.ts';
import { DEFAULT_CONFIG, type ConfigFlag } from './options.ts';

/** In the order of `--help`. Each loads the library inside its action, so that the others start fast. */
const COMMANDS: ((program: Command) => void)[] = [
  init,
  doctor,
  run,
  reload,
  status,
  allow,
  drafts,
  schedules,
  approvals,
  controls,
  undo,
  forget,
  keepStore,
  why,
  inspect,
  exportLog,
  replay,
  demo,
];

export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('sayso/package.json') as { version: string };
  const program = new Command('sayso')
    .description('Hosts LLM agents in chat channels, and decides where their words go.')
    .version(version)
    .showHelpAfterError('Add --help for usage and an example.')
    .hook('preAction', (_, command) => loadEnvFile(command.opts<Partial<ConfigFlag>>().config ?? DEFAULT_CONFIG))
    .exitOverride();
  for (const register of COMMANDS) register(program);
  return program;
}
