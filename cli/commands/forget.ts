import type { Command } from 'commander';
import { createInterface } from 'node:readline';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, terminalSafe } from '../output.ts';
import { onTerminal } from '../terminal.ts';
import { withOperator } from '../with-operator.ts';

export function register(program: Command): void {
  program
    .command('forget <agent>')
    .summary('delete all that is stored of an agent')
    .description('Deletes the history, drafts and journal of an agent and its forks. It cannot be undone.')
    .addOption(configOption())
    .option('-y, --yes', 'do not ask first')
    .addHelpText('after', examples('sayso forget ada'))
    .action(forget);
}

async function forget(agent: string, { config, yes }: ConfigFlag & { yes?: true }, command: Command): Promise<void> {
  if (!yes) {
    if (!onTerminal()) command.error('error: this cannot be undone, so without a terminal to ask on it needs --yes');
    const agreed = await confirm(`Delete the history, drafts and journal of ${agent} and its forks, for good?`);
    if (!agreed) throw new Refused('Nothing was deleted.');
  }
  await withOperator(config, (operator) => operator.forget(agent));
  print(`Forgot ${agent}.`);
}

/** Ctrl-C and Ctrl-D close the input, and mean no. */
function confirm(question: string): Promise<boolean> {
  const input = createInterface({ input: process.stdin, output: process.stdout });
  return new Promise<boolean>((resolve) => {
    input.once('close', () => resolve(false));
    input.question(terminalSafe(`${question} [y/N] `), (answer) => resolve(/^y(es)?$/i.test(answer.trim())));
  }).finally(() => input.close());
}
