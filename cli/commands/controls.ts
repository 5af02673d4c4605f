import type { Command } from 'commander';
import type { Operator } from '../../protocol/operator.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print } from '../output.ts';
import { withOperator } from '../with-operator.ts';

interface Control {
  description: string;
  /** Resolves to what the user is told. */
  apply: (operator: Operator, agent: string) => Promise<string>;
}

const CONTROLS: Record<string, Control> = {
  nudge: {
    description: 'wake an agent now, and try again for all who wait for it or its forks',
    apply: (operator, agent) => operator.nudge(agent).then(() => `Nudged ${agent}.`),
  },
  abort: {
    description: "end an agent's turn, and those of its forks",
    apply: async (operator, agent) =>
      (await operator.abort(agent)) ? `Ended ${agent}'s turn.` : `${agent} is not in a turn.`,
  },
  pause: {
    description: 'start no more turns of an agent; its messages wait',
    apply: (operator, agent) => operator.pause(agent).then(() => `${agent} is paused until you resume it.`),
  },
  resume: {
    description: 'let a paused agent answer what has been waiting',
    apply: (operator, agent) => operator.resume(agent).then(() => `${agent} is not paused now.`),
  },
  unstick: {
    description: 'hide the newest exchange from a model that refuses it, and go on',
    apply: (operator, agent) => operator.unstick(agent).then(() => `${agent} will go on without its newest exchange.`),
  },
};

export function register(program: Command): void {
  for (const [name, { description, apply }] of Object.entries(CONTROLS)) {
    program
      .command(`${name} <agent>`)
      .description(description)
      .addOption(configOption())
      .addHelpText('after', examples(`sayso ${name} ada`))
      .action((agent: string, { config }: ConfigFlag) =>
        withOperator(
          config,
          async (operator, running) => {
            print(await apply(operator, agent));
            if (!running) print('The host is stopped, so no turn runs until it starts.');
          },
          // An agent can be paused before its first start.
          { ifMissing: name === 'pause' ? 'create' : 'reject' },
        ),
      );
  }
}
