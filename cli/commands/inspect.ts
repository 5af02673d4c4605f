import type { Command } from 'commander';
import type { Draft } from '../../protocol/operator.ts';
import { configOption, DEFAULT_CONFIG, examples, positiveInteger, type ConfigFlag } from '../options.ts';
import { print, warn } from '../output.ts';
import { untilStopped } from '../until-stopped.ts';

async function openSource(file: string | undefined, configPath: string) {
  if (file !== undefined) return (await import('../../journal/log-file.ts')).openLogFile(file);
  const [{ readStoreConfig }, { openStore }, { reachHost }, { systemClock }, { borrowStore }] = await Promise.all([
    import('../config/read-config.ts'),
    import('../../index.ts'),
    import('../../adapters/control/reach-host.ts'),
    import('../../adapters/clock.ts'),
    import('../../visualiser/borrow-store.ts'),
  ]);
  const config = await readStoreConfig(configPath);
  const reach = async () => (typeof config.store === 'string' ? reachHost(config.store) : undefined);
  const store = borrowStore({ reach, open: () => openStore(config) }, systemClock);
  if (!(await store.live())) {
    // A store that is missing or damaged is refused here, and not in the page.
    await store.drafts({ limit: 1 }).finally(() => store.close());
    warn('The host is stopped. The store is held only during a read, so `sayso run` can start.');
  }
  return store;
}

const shellWord = (word: string) => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function draftCommands({ id, place, state }: Draft, config: string): string[] {
  const configFlag = config === DEFAULT_CONFIG ? '' : ` --config ${shellWord(config)}`;
  const flags = `${place ? '' : ' --to CHANNEL'}${state === 'unconfirmed' ? ' --confirm-duplicate' : ''}`;
  return [`sayso drafts resend ${id}${flags}${configFlag}`, `sayso drafts dismiss ${id}${configFlag}`];
}

async function inspect(file: string | undefined, { config, port }: ConfigFlag & { port?: number }): Promise<void> {
  const [{ serveVisualiser }, source] = await Promise.all([
    import('../../visualiser/index.ts'),
    openSource(file, config),
  ]);
  try {
    const visualiser = await serveVisualiser(source, { port, draftCommands: (draft) => draftCommands(draft, config) });
    const stopped = untilStopped();
    print(visualiser.url);
    warn('Open that in a browser, and keep it private: it opens the whole journal. Ctrl-C stops.');
    await stopped;
    await visualiser.close();
  } finally {
    await source.close();
  }
}

export function register(program: Command): void {
  program
    .command('inspect')
    .summary('read and search the conversations, and step through their turns, in a browser')
    .description('Serves the visualiser on loopback, for the store or for an exported log, and prints its URL.')
    .argument('[file]', 'a log from `sayso export`, in place of the store')
    .option('--port <number>', 'the port (default: any free one)', positiveInteger)
    .addOption(configOption())
    .addHelpText('after', examples('sayso inspect', 'sayso inspect incident.jsonl --port 7400'))
    .action(inspect);
}
