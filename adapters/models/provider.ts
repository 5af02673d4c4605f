import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../protocol/config.ts';
import { secretsIn } from '../hide-secrets.ts';

/** Whose rules a request has to keep. An `other` provider is trusted to drop what it cannot send. */
export type Dialect = ModelConfig['provider'] | 'other';

export interface Provider {
  id: string;
  vendor: string;
  dialect: Dialect;
  options?: SharedV3ProviderOptions;
  /** What no error may repeat. */
  secrets: string[];
  load(): LanguageModelV3 | Promise<LanguageModelV3>;
}

const VENDORS = {
  anthropic: { variable: 'ANTHROPIC_API_KEY', address: /^https:\/\/api\.anthropic\.com(\/|$)/ },
  openai: { variable: 'OPENAI_API_KEY', address: /^https:\/\/([\w-]+\.)*api\.openai\.com(\/|$)/ },
};

/** A vendor's variable is read only for that vendor. Any other `baseURL` gets a key only from its own settings. */
export function keyOf({ provider, baseURL, apiKey }: ModelConfig): string | undefined {
  if (apiKey || provider === 'openai-compatible') return apiKey || undefined;
  const { variable, address } = VENDORS[provider];
  return !baseURL || address.test(baseURL) ? process.env[variable] || undefined : undefined;
}

export function providerOf(source: ModelConfig | LanguageModelV3, options?: SharedV3ProviderOptions): Provider {
  if ('doStream' in source) {
    const { modelId: id, provider } = source;
    const dialect = provider.includes('anthropic') ? 'anthropic' : provider === 'openai.chat' ? 'openai' : 'other';
    return { id, vendor: provider.split('.')[0]!, dialect, options, secrets: [], load: () => source };
  }
  const apiKey = keyOf(source);
  const password = source.baseURL?.match(/\/\/[^/:]*:([^/]*)@/)?.[1];
  return {
    id: source.id,
    vendor: source.provider,
    dialect: source.provider,
    options: reachesOpenAI(source) ? { ...options, openai: { store: false, ...options?.openai } } : options,
    secrets: [apiKey, password, ...secretsIn(source.headers)].flatMap((secret) => secret?.trim() || []),
    load: () => load({ ...source, apiKey }),
  };
}

/** Only OpenAI itself is told not to store: some of its imitators refuse the parameter. */
const reachesOpenAI = ({ provider, baseURL = process.env.OPENAI_BASE_URL }: ModelConfig) =>
  provider === 'openai' && (!baseURL || VENDORS.openai.address.test(baseURL));

async function load({ provider, id, baseURL, apiKey, headers }: ModelConfig): Promise<LanguageModelV3> {
  // Given no key, the SDK would read the vendor's variable itself.
  if (!apiKey && baseURL && provider !== 'openai-compatible') {
    const { LoadAPIKeyError } = await import('@ai-sdk/provider');
    const fix = `To send it the vendor's key, write "apiKey": "\${${VENDORS[provider].variable}}".`;
    throw new LoadAPIKeyError({ message: `A model with a "baseURL" needs an "apiKey". ${fix}` });
  }
  switch (provider) {
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL, apiKey, headers })(id);
    case 'openai':
      return (await import('@ai-sdk/openai')).createOpenAI({ baseURL, apiKey, headers }).chat(id);
    case 'openai-compatible': {
      const { LoadSettingError } = await import('@ai-sdk/provider');
      if (!baseURL) throw new LoadSettingError({ message: 'An openai-compatible model needs a baseURL.' });
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      const settings = { name: 'openaiCompatible', baseURL, apiKey, headers, includeUsage: true, metadataExtractor };
      return createOpenAICompatible(settings)(id);
    }
  }
}

/**
 * The SDK reads reasoning from either of two fields, but always returns it as `reasoning_content`. Endpoints that use
 * that name may need it back, and the others may refuse it, so the response notes which kind it came from.
 */
const metadataExtractor: MetadataExtractor = {
  extractMetadata: () => Promise.resolve(undefined),
  createStreamExtractor() {
    let seen = false;
    return {
      processChunk(chunk) {
        const { choices } = chunk as { choices?: { delta?: { reasoning_content?: unknown } }[] };
        seen ||= Boolean(choices?.[0]?.delta?.reasoning_content);
      },
      buildMetadata: () => (seen ? { sayso: { reasoningContent: true } } : undefined),
    };
  },
};
