import { Option, type Command } from 'commander';
import { PLATFORMS, PROVIDERS } from '../../protocol/config.ts';
import type { InitFlags } from '../init/set-up.ts';
import { configOption, examples, parseModel } from '../options.ts';
import { onTerminal } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('init')
    .summary('write a starter config')
    .description(
      'Writes a commented starter config, and never overwrites one. On a terminal it asks what the flags leave open, ' +
        "checks the platform's token, and keeps the secrets in a .env beside the config.",
    )
    .addOption(new Option('--platform <name>', 'add a built-in connector').choices(PLATFORMS))
    .option('--url <url>', "the Matrix homeserver's address, or another root for a platform's API")
    .option('--allow <id...>', 'the people who may invite it and write to it directly')
    .option('--model <provider/id>', `the model; the provider is one of ${PROVIDERS.join(', ')}`, parseModel)
    .option('--base-url <url>', "that model's endpoint")
    .option('--save-secrets', 'check the token in the environment, and keep it and the API key in .env')
    .option('--no-input', 'ask nothing, even on a terminal')
    .addOption(configOption())
    .addHelpText(
      'after',
      examples(
        'sayso init',
        'sayso init --platform matrix --url https://matrix.example.org --allow @noor:example.org',
        'TELEGRAM_TOKEN=… sayso init --platform telegram --model ollama/qwen3 --save-secrets --no-input',
      ),
    )
    .action(init);
}

async function init(flags: InitFlags & { input: boolean }, command: Command): Promise<void> {
  if (!flags.platform && (flags.url ?? flags.allow)) command.error('error: --url and --allow need --platform');
  if (!flags.model && flags.baseUrl !== undefined) command.error('error: --base-url needs --model');
  const { setUp } = await import('../init/set-up.ts');
  await setUp(flags, flags.input && onTerminal() ? (await import('../init/questions.ts')).questions : undefined);
}
