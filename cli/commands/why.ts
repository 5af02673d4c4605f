import type { Command } from 'commander';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, printJson } from '../output.ts';
import { withOperator } from '../with-operator.ts';

async function explain(messageId: string, { config, json }: ConfigFlag & { json?: true }): Promise<void> {
  const [{ why }, { describeMessage }] = await Promise.all([
    import('../../journal/why.ts'),
    import('../../journal/story/describe-message.ts'),
  ]);
  const stories = await withOperator(config, (operator) => why(operator, messageId));
  if (stories.length === 0) {
    throw new Refused(
      `No agent's journal has a message with the id ${JSON.stringify(messageId)}. It may have expired (see ` +
        'retentionDays), or never have reached an agent: `sayso doctor` checks the connectors.',
    );
  }
  if (json) printJson(stories);
  else print(stories.map(describeMessage).join('\n\n'));
}

export function register(program: Command): void {
  program
    .command('why')
    .summary('tell what became of a message')
    .description("Tells a message's story: the gate, the turn, the route, and the fate of each segment.")
    .argument('<message-id>', 'the id that its connector gave it')
    .option('--json', 'print an array, with a story for each agent that got the message')
    .addOption(configOption())
    .addHelpText(
      'after',
      examples(
        'sayso why 1187420338',
        "sayso why '$kq3Zt'  # a Matrix id needs single quotes",
        'sayso why -- -42    # an id that starts with a dash',
      ),
    )
    .action(explain);
}
