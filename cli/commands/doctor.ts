import type { Command } from 'commander';
import { plural } from '../../journal/story/phrases.ts';
import { describeFinding } from '../describe-finding.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { indent, print, printJson } from '../output.ts';

export function register(program: Command): void {
  program
    .command('doctor')
    .summary('find what would keep an agent silent')
    .description(
      'Checks the config, the store, the model settings, Python and each server, and gives the config that fixes ' +
        'each problem. It connects to the servers, but calls no model without --live. ' +
        'Exits with 1 if there is a problem.',
    )
    .addOption(configOption())
    .option('--live', 'make one small request to each model, to check its key, its id and its tools')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('sayso doctor', 'sayso doctor --live', 'sayso doctor --json | jq .problems'))
    .action(doctor);
}

async function doctor({ config, json, live }: ConfigFlag & { json?: true; live?: true }): Promise<void> {
  const { examine } = await import('../doctor/examine.ts');
  const { passed, problems, advice } = await examine(config, { live });
  if (problems.length > 0) process.exitCode = 1;
  if (json) return printJson({ passed, problems, advice });

  for (const line of passed) print(`ok       ${indent(line, ' '.repeat(9))}`);
  for (const finding of advice) print(`advice   ${describeFinding(finding)}`);
  for (const finding of problems) print(`PROBLEM  ${describeFinding(finding)}`);
  print(`\n${problems.length > 0 ? plural(problems.length, 'problem') : 'No problems'}.`);
}
