import { keyVariable } from '../../adapters/models/vendors.ts';
import { modelConfig, type ModelConfig } from '../../protocol/config.ts';
import { ConfigError } from '../../protocol/errors.ts';
import type { Questions } from './questions.ts';
import type { Secrets } from './secrets.ts';
import { SUGGESTED_MODELS, type ModelChoice } from './starter.ts';

const PROVIDER_TITLES: Record<ModelConfig['provider'], string> = {
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  google: 'Google',
  openrouter: 'OpenRouter',
  ollama: 'Ollama, on this machine',
  'openai-compatible': "Another endpoint that speaks OpenAI's API",
};

const urlMistake = (url: string) =>
  modelConfig.shape.baseURL.safeParse(url).success ? undefined : 'expected an http:// or https:// URL';

const keyMistake = (key: string) => (/^[\x21-\x7e]+$/.test(key) ? undefined : 'expected a key, which has no spaces');

async function askForModel(ask: Questions): Promise<ModelConfig> {
  const provider = await ask.choose('Whose model does it think with?', PROVIDER_TITLES);
  const suggestion = provider === 'openai-compatible' ? '' : SUGGESTED_MODELS[provider].id;
  const id = await ask.text('Which model?', (answer) => (answer ? undefined : "expected the model's id"), suggestion);
  return { provider, id };
}

export async function chooseModel(
  flags: { model?: ModelConfig; baseUrl?: string },
  secrets: Secrets,
  ask?: Questions,
): Promise<ModelChoice> {
  const mistake = flags.baseUrl !== undefined && urlMistake(flags.baseUrl);
  if (mistake) throw new ConfigError(`--base-url: ${mistake}`);
  const { provider, id } = flags.model ?? (ask ? await askForModel(ask) : SUGGESTED_MODELS.anthropic);
  let baseURL = flags.baseUrl;
  if (provider === 'openai-compatible' && !baseURL) {
    if (!ask) throw new ConfigError('This provider needs --base-url.');
    baseURL = await ask.text("What is its API's root?", urlMistake, SUGGESTED_MODELS[provider].baseURL);
  }
  const name = keyVariable(provider);
  // The key for ollama.com is not for an Ollama of one's own.
  const isOwnOllama = provider === 'ollama' && !/^https:\/\/ollama\.com(\/|$)/.test(baseURL ?? '');
  const isOptional = provider === 'openai-compatible';
  const key = isOwnOllama ? '' : await secrets.get(name, "the model's API key", { mistakeIn: keyMistake, isOptional });
  return { provider, id, baseURL, hasKey: isOptional ? key !== '' : !isOwnOllama };
}
