import type { Command } from 'commander';
import type { Moved } from '../../protocol/operator.ts';
import { configOption, examples, positiveInteger, type ConfigFlag } from '../options.ts';
import { localTime, print, printJson, table } from '../output.ts';
import { withOperator } from '../with-operator.ts';

type Flags = ConfigFlag & { json?: true };

const SCREENFUL = 20;

export function register(program: Command): void {
  const command = (name: string, description: string, ...lines: string[]) =>
    program
      .command(name)
      .description(description)
      .addOption(configOption())
      .option('--json', 'print JSON')
      .addHelpText('after', examples(...lines));

  command('turns <agent>', "list a conversation's turns, abandoned ones too", "sayso turns 'ada/#general'")
    .option('--limit <count>', 'at most so many', positiveInteger, SCREENFUL)
    .option('--before <turn>', 'only those older than this one')
    .action(list);
  command('undo <agent>', "move a conversation's history back by whole turns", "sayso undo 'ada/#general' 2")
    .argument('[count]', 'how many', positiveInteger, 1)
    .action(async (agent: string, count: number, flags: Flags) =>
      report(await withOperator(flags.config, (operator) => operator.undo(agent, count)), flags),
    );
  command(
    'checkout <agent> <turn>',
    "move a conversation's history to the end of any recorded turn",
    "sayso checkout 'ada/#general' TURN",
  ).action(async (agent: string, turn: string, flags: Flags) =>
    report(await withOperator(flags.config, (operator) => operator.checkout(agent, turn)), flags),
  );
}

async function list(agent: string, { config, json, limit, before }: Flags & { limit: number; before?: string }) {
  const found = await withOperator(config, (operator) => operator.turns(agent, { limit: limit + 1, before }));
  const turns = found.slice(0, limit);
  if (json) return printJson(turns);
  if (turns.length === 0)
    return print(`${agent} has no recorded turns. With forks, name a conversation, as in 'ada/#general'.`);
  const rows = turns.map(({ id, parent, endedAt, state, excerpt = '' }) => [
    id,
    parent ?? '-',
    localTime(endedAt),
    state,
    excerpt,
  ]);
  print(table([['TURN', 'AFTER', 'ENDED', 'STATE', 'MESSAGE'], ...rows]));
  if (found.length > limit) print(`\nThere are older ones: add --before ${turns.at(-1)!.id}`);
}

function report(moved: Moved, { json }: Flags): void {
  const { agent, from, to } = moved;
  if (json) return printJson(moved);
  print(`${agent} goes on from ${to === null ? 'before its first recorded turn' : `the end of turn ${to}`}.`);
  if (from !== null && from !== to) print(`Nothing was deleted or unsent. To go back, check out ${from}.`);
}
