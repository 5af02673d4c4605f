import type { Command } from 'commander';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, printJson } from '../output.ts';
import { withOperator } from '../with-operator.ts';

export function register(program: Command): void {
  program
    .command('status')
    .summary('show what each agent and server is doing')
    .description("Shows each agent's state, wakes, drafts and token use, each server's state, and who is waiting.")
    .addOption(configOption())
    .option('--json', 'print JSON')
    .addHelpText('after', examples('sayso status', 'sayso status --json | jq .running'))
    .action(async ({ config, json }: ConfigFlag & { json?: true }) => {
      const status = await withOperator(config, (operator) => operator.status());
      if (json) printJson(status);
      else print((await import('../describe-status.ts')).describeStatus(status));
    });
}
