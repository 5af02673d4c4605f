import type { Command } from 'commander';
import { PROVIDERS, type ModelConfig } from '../../protocol/config.ts';
import { examples, parseModel } from '../options.ts';

export function register(program: Command): void {
  program
    .command('demo')
    .summary('try a host in a bundled chat room')
    .description(
      'Runs a host, with a temporary store, in a bundled chat room. It plays a short conversation, and on a ' +
        'terminal lets you join in. Without --model it uses a scripted model, and needs no key.',
    )
    .option('--model <provider/id>', `a real model; the provider is one of ${PROVIDERS.join(', ')}`, parseModel)
    .option('--base-url <url>', "that model's endpoint")
    .addHelpText(
      'after',
      examples(
        'sayso demo',
        'ANTHROPIC_API_KEY=… sayso demo --model anthropic/claude-sonnet-4-6',
        'sayso demo --model ollama/qwen3',
      ),
    )
    .action(demo);
}

async function demo({ model, baseUrl }: { model?: ModelConfig; baseUrl?: string }, command: Command): Promise<void> {
  if (baseUrl !== undefined && !model) command.error('error: --base-url needs --model');
  if (baseUrl !== undefined && !(URL.canParse(baseUrl) && /^https?:\/\//.test(baseUrl))) {
    command.error('error: --base-url must be an http:// or https:// URL');
  }
  if (model?.provider === 'openai-compatible' && !baseUrl) command.error('error: this provider needs --base-url');

  const { keyVariable, lacksKey } = await import('../../adapters/models/vendors.ts');
  // The key for ollama.com is not for an Ollama of one's own.
  const apiKey = model && model.provider !== 'ollama' ? process.env[keyVariable(model.provider)] : undefined;
  const real = model && { ...model, baseURL: baseUrl, apiKey };
  if (real && lacksKey(real)) command.error(`error: this model needs a key in ${keyVariable(real.provider)}`);
  await (await import('../demo/run-demo.ts')).runDemo(real);
}
