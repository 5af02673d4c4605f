import type { Command } from 'commander';
import { plural } from '../../journal/story/phrases.ts';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, warn } from '../output.ts';
import { percent, withProgress } from '../progress.ts';
import { untilStopped } from '../until-stopped.ts';
import { withOperator } from '../with-operator.ts';

interface Flags extends ConfigFlag {
  out?: string;
  asTest?: string;
  agent?: string;
  redact?: true;
}

const NAMES_SHOWN = 5;

async function exportJournal({ config, out, agent, redact }: Flags & { out: string }): Promise<void> {
  const { exportLog } = await import('../../journal/export-log.ts');
  const interrupt = new AbortController();
  void untilStopped().then(() => interrupt.abort(new Refused('The export was interrupted, and wrote nothing.')));
  const { steps, agents, expired } = await withOperator(config, (operator) =>
    withProgress(async (report) =>
      exportLog(operator, out, {
        agent: agent && (await operator.agentId(agent)),
        redact,
        signal: interrupt.signal,
        onProgress: (done, total) => report(`Exporting: ${percent(done, total)}, ${plural(done, 'step')}`),
      }),
    ),
  );
  const privacy = redact ? 'with no words or names' : "with people's words in it (--redact leaves them out)";
  print(`Wrote ${plural(steps, 'step')} of ${plural(agents, 'agent')} to ${out}, ${privacy}.`);
  if (expired.length === 0) return;
  const more = expired.length > NAMES_SHOWN ? ` and ${expired.length - NAMES_SHOWN} more` : '';
  warn(`The oldest steps of ${expired.slice(0, NAMES_SHOWN).join(', ')}${more} have expired (see retentionDays).`);
}

async function exportAsAsked({ asTest, out, ...flags }: Flags, command: Command): Promise<void> {
  if (asTest !== undefined) return (await import('../as-test/export-test.ts')).exportTest(asTest, { ...flags, out });
  if (out === undefined) command.error("error: required option '-o, --out <file>' not specified");
  return exportJournal({ ...flags, out });
}

export function register(program: Command): void {
  program
    .command('export')
    .summary('write the journal to a log, or an incident to a test')
    .description('Writes the journal to a file, as JSON Lines, or the work around one message as a jest test.')
    .option('-o, --out <file>', 'the file to write; only you can read it (for a test: incident.test.js)')
    .option('--as-test <message-id>', "write a test that plays this message's turns with your config")
    .option('--agent <name>', 'only this agent and its forks')
    .option('--redact', 'leave out every word and name; the log still replays')
    .addOption(configOption())
    .addHelpText(
      'after',
      examples(
        'sayso export --out incident.jsonl --agent ada --redact',
        'sayso export --as-test 1187420338 --out test/no-reply.test.js',
      ),
    )
    .action(exportAsAsked);
}
