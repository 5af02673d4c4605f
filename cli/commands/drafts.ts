import type { Command } from 'commander';
import { Refused } from '../../protocol/errors.ts';
import type { DraftQuery } from '../../protocol/operator.ts';
import { collectDrafts } from '../collect-drafts.ts';
import { configOption, examples, positiveInteger, type ConfigFlag } from '../options.ts';
import { print, printJson } from '../output.ts';
import { withOperator } from '../with-operator.ts';

type Flags = ConfigFlag & { json?: true };

const SCREENFUL = 20;

const wording = () => import('../describe-draft.ts');

export function register(program: Command): void {
  const drafts = program
    .command('drafts')
    .summary('list, read, resend or dismiss text that was held back')
    .description('A draft is text that could not go where it was meant to. None is ever sent unasked.')
    .addHelpText('after', examples('sayso drafts list', "sayso drafts resend d0000006 --to '#ops'"));

  const subcommand = (name: string, description: string, example: string) =>
    drafts
      .command(name)
      .description(description)
      .addOption(configOption())
      .option('--json', 'print JSON')
      .addHelpText('after', examples(`sayso drafts ${example}`));

  subcommand('list', 'list the open drafts, newest first', 'list --agent ada --all')
    .option('--all', 'delivered and dismissed drafts too')
    .option('--agent <name>', 'only those of this agent and its forks')
    .option('--limit <count>', `at most so many (default: ${SCREENFUL}, and with --json all)`, positiveInteger)
    .option('--before <id>', 'only those older than this one')
    .action(list);
  subcommand('read <id>', 'show a draft in full', 'read d0000006').action(read);
  subcommand('resend <id>', 'post a draft unchanged', "resend d0000006 --to '#ops' --thread 1712.0042")
    .option('--to <target>', 'a #label or a channel id (default: where it was last tried)')
    .option('--thread <id>', 'a thread of that channel')
    .option('--confirm-duplicate', 'send it even though an earlier attempt may have been posted')
    .action(resend);
  subcommand('dismiss <id>', 'close a draft without posting it', 'dismiss d0000006').action(dismiss);
}

async function list({ config, json, limit, ...query }: Flags & DraftQuery): Promise<void> {
  if (json)
    return printJson(await withOperator(config, (operator) => collectDrafts(operator, query, limit ?? Infinity)));

  const shown = limit ?? SCREENFUL;
  const drafts = await withOperator(config, (operator) => collectDrafts(operator, query, shown + 1));
  if (drafts.length === 0) return print(query.all ? 'No drafts.' : 'No open drafts.');
  print((await wording()).draftTable(drafts.slice(0, shown)));
  if (drafts.length > shown) print(`\nThere are older ones: add --before ${drafts[shown - 1]!.id}`);
}

async function read(id: string, { config, json }: Flags): Promise<void> {
  const draft = await withOperator(config, (operator) => operator.draft(id));
  if (json) printJson(draft);
  else print((await wording()).describeDraft(draft));
}

async function resend(id: string, flags: Flags & { to?: string; thread?: string; confirmDuplicate?: true }) {
  const { config, json, to, thread: threadId, confirmDuplicate } = flags;
  const receipt = await withOperator(config, (operator) => operator.resend(id, { to, threadId, confirmDuplicate }));
  const outcome = (await wording()).describeReceipt(id, receipt);
  if (json) printJson(receipt);
  if (receipt.outcome !== 'delivered') throw new Refused(outcome);
  if (!json) print(outcome);
}

async function dismiss(id: string, { config, json }: Flags): Promise<void> {
  const draft = await withOperator(config, (operator) => operator.dismiss(id));
  if (json) printJson(draft);
  else print(`Draft ${draft.id} is ${draft.state}.`);
}
