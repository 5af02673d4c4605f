import { API_KEY, MODEL_IDS } from './turn.mjs';

/** The endpoint as an AI SDK model, from the peers' own copy of the provider packages. */
export async function sdkModel(wire, origin) {
  const settings = { name: 'bench', baseURL: `${origin}/v1`, apiKey: API_KEY, includeUsage: true };
  return wire === 'anthropic'
    ? (await import('@ai-sdk/anthropic')).createAnthropic(settings)(MODEL_IDS[wire])
    : (await import('@ai-sdk/openai-compatible')).createOpenAICompatible(settings)(MODEL_IDS[wire]);
}
