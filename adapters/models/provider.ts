import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../protocol/config.ts';
import type { Clock } from '../clock.ts';
import { secretsIn } from '../hide-secrets.ts';
import { asV3, type LanguageModel, type StreamingModel } from './language-model.ts';
import { keyOf, loadModel } from './vendors.ts';

/**
 * Whose rules a request has to keep. `openai` is the Responses API, and `openai-chat` is OpenAI's Chat Completions.
 * An `other` provider is trusted to drop what it cannot send.
 */
export type Dialect = Exclude<ModelConfig['provider'], 'openrouter'> | 'openai-chat' | 'other';

export interface Provider {
  id: string;
  vendor: string;
  dialect: Dialect;
  /** The call ids that it takes, if not all. Its own always pass, but a history may hold another provider's. */
  callIds?: RegExp;
  options?: SharedV3ProviderOptions;
  /** What no error may repeat. */
  secrets: string[];
  /** With `joinBy`, text may arrive in batches, as that clock times them. */
  load(joinBy?: Clock): StreamingModel | Promise<StreamingModel>;
}

/** By a model object's `provider`. The first match counts. */
const DIALECTS: [RegExp, Dialect][] = [
  [/anthropic/, 'anthropic'],
  [/^(openai|azure)\.responses$/, 'openai'],
  [/^(openai|azure)\.chat$/, 'openai-chat'],
  [/^google\./, 'google'],
];

export function providerOf(source: ModelConfig | LanguageModel, options?: SharedV3ProviderOptions): Provider {
  if ('doStream' in source) {
    const { modelId: id, provider } = source;
    const dialect = DIALECTS.find(([name]) => name.test(provider))?.[1] ?? 'other';
    // OpenAI's package takes any name for its provider, and a gateway has the vendor in the id.
    const mayStore = provider.endsWith('.responses') || (provider === 'gateway' && id.startsWith('openai/'));
    return {
      id,
      vendor: provider.split('.')[0]!,
      dialect,
      callIds: callIdsOf(dialect, id, provider),
      options: mayStore ? unstored(options) : options,
      secrets: [],
      load: () => asV3(source),
    };
  }
  const { id, provider, baseURL, headers } = source;
  const dialect = provider === 'openrouter' ? 'openai-compatible' : provider;
  const password = baseURL?.match(/\/\/[^/:]*:([^/]*)@/)?.[1];
  return {
    id,
    vendor: provider,
    dialect,
    callIds: callIdsOf(dialect, id, baseURL ?? ''),
    options: provider === 'openai' ? unstored(options) : options,
    secrets: [keyOf(source), password, ...secretsIn(headers)].flatMap((secret) => secret?.trim() || []),
    load: (joinBy) => loadModel(source, joinBy),
  };
}

/** The Responses API keeps each response unless told not to. The SDK then asks for reasoning in encrypted form. */
const unstored = (options: SharedV3ProviderOptions = {}): SharedV3ProviderOptions => ({
  ...options,
  openai: { store: false, ...options.openai },
  // Azure's model reads OpenAI's options only when it has none of its own.
  ...(options.azure && { azure: { store: false, ...options.azure } }),
});

/** `where` is a provider's name or address. Anthropic's own rule is in `fitAnthropic`. */
function callIdsOf(dialect: Dialect, id: string, where: string): RegExp | undefined {
  if (dialect === 'anthropic') return undefined;
  if (/^mistral\.|\/\/\w+\.mistral\.ai\b/.test(where)) return /^[a-zA-Z0-9]{9}$/;
  if (dialect === 'openai-chat') return /^.{1,40}$/;
  if (dialect === 'openai') return /^.{1,64}$/;
  return id.includes('claude') ? /^[\w-]{1,64}$/ : undefined;
}
