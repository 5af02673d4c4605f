import type { Command } from 'commander';
import { Refused } from '../../protocol/errors.ts';
import { describeReload } from '../describe-reload.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print } from '../output.ts';

export function register(program: Command): void {
  program
    .command('reload')
    .summary('apply a changed config to the running host')
    .description(
      'Has the running host read its config, its .env and the files that the config names again, and apply them ' +
        'between turns. A config with a mistake changes nothing.',
    )
    .addOption(configOption())
    .option('--json', 'print what has changed as JSON')
    .addHelpText('after', examples('sayso reload'))
    .action(reload);
}

async function reload({ config, json }: ConfigFlag & { json?: true }): Promise<void> {
  const [{ readStoreConfig }, { readHostOptions }, { reachHost }] = await Promise.all([
    import('../config/read-config.ts'),
    import('../../actors/options.ts'),
    import('../../adapters/control/reach-host.ts'),
  ]);
  // The rest is for the host to check, which has the secrets.
  const store = readHostOptions({ store: (await readStoreConfig(config)).store }).store as string;
  const host = await reachHost(store);
  if (!host)
    throw new Refused(
      `No host is running on ${store}. "sayso run" starts one. A change of "store" itself needs a restart.`,
    );
  const reloaded = await host.reload();
  print(json ? JSON.stringify(reloaded) : describeReload(reloaded));
}
