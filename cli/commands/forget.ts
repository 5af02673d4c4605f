import type { Command } from 'commander';
import { createInterface } from 'node:readline';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, terminalSafe } from '../output.ts';
import { onTerminal } from '../terminal.ts';
import { withOperator } from '../with-operator.ts';

export function register(program: Command): void {
  program
    .command('forget [agent]')
    .summary('erase an agent, a conversation or a person')
    .description(
      "Erases an agent with its forks, one fork, or one person, from the store's files too. It cannot be undone.",
    )
    .addOption(configOption())
    .option('--person <server/id>', 'their direct conversations, their messages elsewhere and their pairing')
    .option('-y, --yes', 'do not ask first')
    .addHelpText(
      'after',
      examples('sayso forget ada', "sayso forget 'ada/#general'", 'sayso forget --person slack/U024BE7LH'),
    )
    .action(forget);
}

type Flags = ConfigFlag & { person?: string; yes?: true };

async function forget(agent: string | undefined, { config, person, yes }: Flags, command: Command): Promise<void> {
  if ((agent === undefined) === (person === undefined))
    command.error('error: name an agent, a fork or a --person, and only one');
  const name = agent ?? person!;
  if (!yes) {
    if (!onTerminal()) command.error('error: this cannot be undone, so without a terminal to ask on it needs --yes');
    const what =
      agent === undefined
        ? `the direct conversations, other messages and pairing of ${name}`
        : `the history, drafts and journal of ${name}${/^[#@]|\//.test(name) ? '' : ' and its forks'}`;
    if (!(await confirm(`Delete ${what}, for good?`))) throw new Refused('Nothing was deleted.');
  }
  const { mayRemainIn } = await withOperator(config, (operator) => operator.forget(agent ?? { person: name }));
  if (mayRemainIn.length > 0)
    throw new Refused(
      `Forgot all that has the id ${name}. Messages with no author's id, as version 0.1.0 stored them, may be theirs too. ` +
        `To erase those, forget what holds them: ${mayRemainIn.join(', ')}.`,
    );
  print(`Forgot ${name}.`);
}

/** Ctrl-C and Ctrl-D close the input, and mean no. */
function confirm(question: string): Promise<boolean> {
  const input = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise<boolean>((resolve) => {
    input.once('close', () => resolve(false));
    input.question(terminalSafe(`${question} [y/N] `), (answer) => resolve(/^y(es)?$/i.test(answer.trim())));
  }).finally(() => input.close());
}
