import type { Command } from 'commander';
import type { Status } from '../../protocol/operator.ts';
import { describeFinding } from '../describe-finding.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, printJson, warn } from '../output.ts';
import { withOperator } from '../with-operator.ts';

interface Flags extends ConfigFlag {
  json?: true;
  check?: true;
}

const CHECK_SECONDS = 20;

async function show(status: Status, { json }: Flags): Promise<void> {
  if (json) printJson(status);
  else print((await import('../describe-status.ts')).describeStatus(status));
}

async function check(flags: Flags): Promise<void> {
  const { checkHost } = await import('../check-host.ts');
  // A host that is stuck still accepts the connection.
  const giveUp = setTimeout(() => {
    warn(`PROBLEM  The host did not answer within ${CHECK_SECONDS} s.`);
    process.exit(1);
  }, CHECK_SECONDS * 1000);
  const { status, problems } = await checkHost(flags.config).finally(() => clearTimeout(giveUp));
  if (problems.length > 0) process.exitCode = 1;
  if (status) await show(status, flags);
  else if (flags.json) printJson({ running: false });
  for (const finding of problems) warn(`PROBLEM  ${describeFinding(finding)}`);
}

export function register(program: Command): void {
  program
    .command('status')
    .summary('show what each agent and server is doing')
    .description("Shows each agent's state, wakes, drafts and token use, each server's state, and who is waiting.")
    .addOption(configOption())
    .option('--json', 'print JSON')
    .option('--check', 'exit with 1, and say why on stderr, if the host is down or has a finding')
    .addHelpText('after', examples('sayso status', 'sayso status --json | jq .running', 'sayso status --check'))
    .action(async (flags: Flags) => {
      if (flags.check) return check(flags);
      await show(await withOperator(flags.config, (operator) => operator.status(), { ifMissing: 'pretend' }), flags);
    });
}
