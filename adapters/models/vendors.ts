import type { ModelConfig } from '../../protocol/config.ts';
import type { Clock } from '../clock.ts';
import type { StreamingModel } from './language-model.ts';
import { reasoningFields } from './reasoning-fields.ts';

type Settings = ModelConfig & { fetch: typeof fetch };

interface Vendor {
  /** Where its key may be in the environment, the usual place first. */
  variables: string[];
  /** The addresses that are its own. */
  address?: RegExp;
  /** The endpoint may be one's own, and then needs no key. */
  selfHosted?: true;
  /** Imports its package only now. */
  load(settings: Settings): Promise<StreamingModel>;
}

const VENDORS: Record<ModelConfig['provider'], Vendor> = {
  anthropic: {
    variables: ['ANTHROPIC_API_KEY'],
    address: /^https:\/\/api\.anthropic\.com(\/|$)/,
    load: async ({ id, baseURL, apiKey, headers, fetch }) =>
      (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL, apiKey, headers, fetch })(id),
  },
  openai: {
    variables: ['OPENAI_API_KEY'],
    address: /^https:\/\/([\w-]+\.)*api\.openai\.com(\/|$)/,
    load: async ({ id, baseURL, apiKey, headers, fetch }) =>
      (await import('@ai-sdk/openai')).createOpenAI({ baseURL, apiKey, headers, fetch }).responses(id),
  },
  google: {
    variables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    address: /^https:\/\/generativelanguage\.googleapis\.com(\/|$)/,
    load: async ({ id, baseURL, apiKey, headers, fetch }) =>
      (await import('@ai-sdk/google')).createGoogleGenerativeAI({ baseURL, apiKey, headers, fetch })(id),
  },
  openrouter: {
    variables: ['OPENROUTER_API_KEY'],
    address: /^https:\/\/([\w-]+\.)*openrouter\.ai(\/|$)/,
    // OpenRouter's own package drops a thought that repeats an earlier one's words, and its signature with it.
    load: ({ baseURL = 'https://openrouter.ai/api/v1', ...rest }) =>
      chatCompletions('openrouter', { ...rest, baseURL }),
  },
  ollama: {
    variables: ['OLLAMA_API_KEY'],
    address: /^https:\/\/ollama\.com(\/|$)/,
    selfHosted: true,
    load: async (config) => (await import('./ollama.ts')).ollamaModel(config),
  },
  'openai-compatible': {
    variables: [],
    selfHosted: true,
    load: (config) => chatCompletions('openaiCompatible', config),
  },
};

/** `name` is its key in `providerOptions`. */
async function chatCompletions(
  name: string,
  { id, baseURL, apiKey, headers, fetch }: Settings,
): Promise<StreamingModel> {
  const { LoadSettingError } = await import('@ai-sdk/provider');
  if (!baseURL) throw new LoadSettingError({ message: 'An openai-compatible model needs a baseURL.' });
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const settings = { name, baseURL, apiKey, headers, fetch, includeUsage: true, metadataExtractor: reasoningFields };
  return createOpenAICompatible(settings)(id);
}

function reachesVendor({ provider, baseURL }: ModelConfig): boolean {
  const { address, selfHosted } = VENDORS[provider];
  return baseURL ? (address?.test(baseURL) ?? false) : !selfHosted;
}

/** A vendor's variable is read only for that vendor. Any other `baseURL` gets a key only from its own settings. */
export function keyOf(config: ModelConfig): string | undefined {
  const variables = reachesVendor(config) ? VENDORS[config.provider].variables : [];
  return [config.apiKey, ...variables.map((name) => process.env[name])].find(Boolean);
}

export const keyVariable = (provider: ModelConfig['provider']): string =>
  VENDORS[provider].variables[0] ?? 'OPENAI_COMPATIBLE_API_KEY';

export const lacksKey = (config: ModelConfig): boolean =>
  !keyOf(config) && (!VENDORS[config.provider].selfHosted || reachesVendor(config));

/** With `joinBy`, text arrives in batches, as that clock times them. */
export async function loadModel(config: ModelConfig, joinBy?: Clock): Promise<StreamingModel> {
  // Given no key, the vendor's package would read the variable itself, whatever the address.
  if (lacksKey(config)) {
    const { LoadAPIKeyError } = await import('@ai-sdk/provider');
    const variable = keyVariable(config.provider);
    const message = reachesVendor(config)
      ? `The API key is missing. Give the model an "apiKey", or set ${variable}.`
      : `A model with a "baseURL" needs an "apiKey". To send it the vendor's key, write "apiKey": "\${${variable}}".`;
    throw new LoadAPIKeyError({ message });
  }
  const { modelFetch } = await import('./model-fetch.ts');
  return VENDORS[config.provider].load({ ...config, apiKey: keyOf(config), fetch: modelFetch(joinBy) });
}
