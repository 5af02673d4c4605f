import type { Command } from 'commander';
import type * as keepStore from '../../actors/host/keep-store.ts';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print } from '../output.ts';
import { percent, withProgress } from '../progress.ts';
import { untilStopped } from '../until-stopped.ts';

type Library = typeof keepStore;

/** Runs one of the library's calls on the config's store, with progress, until it ends or is interrupted. */
async function onStore<Result>(
  config: string,
  doing: string,
  call: (library: Library, store: string, options: keepStore.Progress) => Promise<Result>,
): Promise<[Result, store: string]> {
  const [library, { readStoreConfig }] = await Promise.all([
    import('../../actors/host/keep-store.ts'),
    import('../config/read-config.ts'),
  ]);
  const store = (await readStoreConfig(config)).store as string;
  const interrupt = new AbortController();
  void untilStopped().then(() => interrupt.abort(new Refused('It was interrupted, and wrote nothing.')));
  const result = await withProgress((report) =>
    call(library, store, {
      signal: interrupt.signal,
      onProgress: (bytes, total) =>
        report(`${doing}: ${total ? percent(bytes, total) : `${Math.round(bytes / 1e6)} MB read`}`),
    }),
  );
  return [result, store];
}

const listed = (lines: string[]) => lines.map((line) => `  - ${line}`).join('\n');

const IN_DOUBT =
  'Whatever was under way may have happened since, so none of it is done again. Once the host has started, "sayso status" lists who was waiting, and "sayso drafts list" what was about to be posted.';

async function backup({ config, out }: ConfigFlag & { out: string }): Promise<void> {
  await onStore(config, 'Backing up', ({ backupStore }, store, options) => backupStore(store, out, options));
  print(`Wrote ${out}. It has people's words in it, and only you can read it.`);
}

async function restore(file: string, { config }: ConfigFlag): Promise<void> {
  const [, store] = await onStore(config, 'Restoring', ({ restoreStore }, store, options) =>
    restoreStore(store, file, options),
  );
  print(`Restored ${file} to ${store}. ${IN_DOUBT}`);
}

async function verify(
  { config, repair, out }: ConfigFlag & { repair?: true; out?: string },
  command: Command,
): Promise<void> {
  if (out && !repair) command.error('error: --out needs --repair');
  const [damage, store] = await onStore(config, 'Verifying', ({ verifyStore }, store, options) =>
    verifyStore(store, options),
  );
  if (damage.length === 0) return print(`The store ${store} is sound.`);
  if (!repair)
    throw new Refused(
      `The store ${store} is damaged:\n${listed(damage)}\nRestore a backup, or stop its host and add --repair to save what is sound.`,
    );
  const target = out ?? `${store}-repaired`;
  const [lost] = await onStore(config, 'Repairing', ({ repairStore }, _, options) =>
    repairStore(store, target, options),
  );
  print(`Wrote what is sound to ${target}, and left ${store} as it is. What was damaged or lost:\n${listed(lost)}`);
  print(`To use it, move the old folder away and put the new one in its place. ${IN_DOUBT}`);
}

export function register(program: Command): void {
  program
    .command('backup')
    .summary('write the whole store to one file')
    .description('Writes the store, as it is at one instant, to one file. The host may be running.')
    .requiredOption('-o, --out <file>', 'the file to write; only you can read it')
    .addOption(configOption())
    .addHelpText('after', examples('sayso backup --out monday.sayso'))
    .action(backup);
  program
    .command('restore <file>')
    .summary('make the store from a backup')
    .description('Makes the store from a backup. It never overwrites one.')
    .addOption(configOption())
    .addHelpText('after', examples('sayso restore monday.sayso'))
    .action(restore);
  program
    .command('verify')
    .summary('read the whole store, and say what is damaged')
    .description('Reads the whole store, and exits with 1 if it is damaged. The host may be running.')
    .option('--repair', 'write what is sound to a new store, and leave this one as it is')
    .option('-o, --out <folder>', 'where the new store goes; the default is beside the old one')
    .addOption(configOption())
    .addHelpText('after', examples('sayso verify', 'sayso verify --repair'))
    .action(verify);
}
