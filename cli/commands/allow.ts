import type { Command } from 'commander';
import { plural } from '../../journal/story/phrases.ts';
import { inline } from '../../protocol/conversation.ts';
import { describeStrangers } from '../describe-strangers.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, printJson } from '../output.ts';
import { withOperator } from '../with-operator.ts';

async function list({ config, json }: ConfigFlag & { json?: true }): Promise<void> {
  const access = await withOperator(config, (operator) => operator.access(), { ifMissing: 'pretend' });
  if (json) return printJson(access);
  print(describeStrangers(access.strangers) || 'Nobody is waiting to be let in.');
  print(`Known: ${access.known.map((person) => inline(person, 300)).join(', ') || 'nobody'}.`);
}

export function register(program: Command): void {
  program
    .command('allow')
    .summary('let someone in, or list who has asked')
    .description(
      'Lets a person or a group talk to the agents, and releases what they wrote. With no argument, lists who has asked.',
    )
    .argument('[who]', 'SERVER/ID')
    .option('--json', 'print the list as JSON')
    .addOption(configOption())
    .addHelpText('after', examples('sayso allow', 'sayso allow matrix/@noor:example.org'))
    .action(async (who: string | undefined, flags: ConfigFlag) => {
      if (who === undefined) return list(flags);
      await withOperator(
        flags.config,
        async (operator, running) => {
          const released = await operator.allow(who);
          const when = running ? 'now' : 'when the host starts';
          print(
            `${inline(who, 300)} is let in.${released ? ` The agent reads their ${plural(released, 'message')} ${when}.` : ''}`,
          );
        },
        { ifMissing: 'create' },
      );
    });

  program
    .command('disallow')
    .summary('make someone a stranger again')
    .description('Takes back an allow. Their later direct messages reach no model.')
    .argument('<who>', 'SERVER/ID')
    .addOption(configOption())
    .addHelpText('after', examples('sayso disallow matrix/@noor:example.org'))
    .action(async (who: string, { config }: ConfigFlag) => {
      await withOperator(config, (operator) => operator.disallow(who));
      print(`${inline(who, 300)} is a stranger again.`);
    });
}
