import type { Command } from 'commander';
import { showInput } from '../../prompt/teams.ts';
import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { Approval } from '../../protocol/operator.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print, printJson } from '../output.ts';
import { withOperator } from '../with-operator.ts';

type Flags = ConfigFlag & { json?: true };

const describeApproval = ({ id, agent, tool, input, conversation, people, expiresAt }: Approval) =>
  [
    `${id}  ${inline(agent, 300)} wants to run ${inline(tool)} for ${inline(people.join(', '), 300) || 'nobody'}, in ${describeConversation(conversation)}`,
    showInput(input, 2),
    `It expires at ${new Date(expiresAt).toISOString()}.`,
  ].join('\n');

async function list({ config, json }: Flags): Promise<void> {
  const approvals = await withOperator(config, (operator) => operator.approvals());
  if (json) printJson(approvals);
  else print(approvals.map(describeApproval).join('\n\n') || 'No call waits for approval.');
}

const answer =
  (verb: 'approve' | 'deny') =>
  async (id: string, { config, json }: Flags) => {
    const [approval, running] = await withOperator(
      config,
      async (operator, running) => [await operator[verb](id), running] as const,
    );
    if (json) printJson(approval);
    else if (verb === 'deny') print(`Denied ${id}. The agent is told.`);
    else print(`Approved ${id}. ${inline(approval.tool)} runs ${running ? 'now' : 'when the host next starts'}.`);
  };

export function register(program: Command): void {
  const approvals = program
    .command('approvals')
    .summary('list, approve or deny calls that wait for a person')
    .description('A call of a tool with "approvers" in toolRules runs only once it has been approved.')
    .addHelpText('after', examples('sayso approvals list', 'sayso approvals approve a000000c'));
  const subcommand = (name: string, description: string, example: string) =>
    approvals
      .command(name)
      .description(description)
      .addOption(configOption())
      .option('--json', 'print JSON')
      .addHelpText('after', examples(`sayso approvals ${example}`));

  subcommand('list', 'list the calls that wait, with their arguments', 'list').action(list);
  subcommand('approve <id>', 'run a call, exactly as it is listed', 'approve a000000c').action(answer('approve'));
  subcommand('deny <id>', 'refuse a call', 'deny a000000c').action(answer('deny'));
}
