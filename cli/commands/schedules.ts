import type { Command } from 'commander';
import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { Schedule, ScheduleQuery } from '../../protocol/schedule.ts';
import { configOption, examples, positiveInteger, type ConfigFlag } from '../options.ts';
import { localTime, print, printJson, table } from '../output.ts';
import { withOperator } from '../with-operator.ts';

const SCREENFUL = 20;

function rowOf({ id, agent, by, dueAt, cron, conversation, to, note, tuneOut }: Schedule): string[] {
  const place = tuneOut?.channel ?? conversation;
  const repeats = tuneOut ? `until ${localTime(tuneOut.until)}` : inline(cron ?? 'once');
  return [
    id,
    agent,
    by,
    localTime(dueAt),
    repeats,
    place ? describeConversation(place) : inline(to!),
    inline(note, 60),
  ];
}

async function list({ config, json, limit, ...query }: ConfigFlag & ScheduleQuery & { json?: true }): Promise<void> {
  const shown = limit ?? SCREENFUL;
  const found = await withOperator(
    config,
    (operator) => operator.schedules({ ...query, limit: json ? limit : shown + 1 }),
    {
      ifMissing: 'pretend',
    },
  );
  if (json) return printJson(found);
  if (found.length === 0) return print('No schedules.');
  print(table([['ID', 'AGENT', 'SET BY', 'NEXT', 'REPEATS', 'WHERE', 'NOTE'], ...found.slice(0, shown).map(rowOf)]));
  if (found.length > shown) print(`\nThere are more: add --after ${found[shown - 1]!.id}`);
}

export function register(program: Command): void {
  const schedules = program
    .command('schedules')
    .summary('list or cancel schedules')
    .description('A schedule wakes one conversation with a note, once or by cron.')
    .addHelpText('after', examples('sayso schedules list', 'sayso schedules cancel s0000006'));

  schedules
    .command('list')
    .description("list the config's schedules, and then the others from the oldest, in this machine's time")
    .option('--agent <name>', 'only those of this agent and its forks, or of one fork')
    .option('--limit <count>', `at most so many (default: ${SCREENFUL}, and with --json all)`, positiveInteger)
    .option('--after <id>', 'only those after this one')
    .option('--json', 'print JSON')
    .addOption(configOption())
    .addHelpText('after', examples('sayso schedules list --agent ada'))
    .action(list);

  schedules
    .command('cancel <id>')
    .description('cancel a schedule that a model or a program has set, or end a tune-out')
    .addOption(configOption())
    .addHelpText('after', examples('sayso schedules cancel s0000006'))
    .action(async (id: string, { config }: ConfigFlag) => {
      await withOperator(config, (operator) => operator.cancelSchedule(id));
      print(`Schedule ${inline(id)} is cancelled.`);
    });
}
