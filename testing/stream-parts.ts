import type { LanguageModelV3Message, LanguageModelV3Prompt, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { memoize } from '../adapters/models/memoize.ts';
import { sign } from './prompt-fault.ts';
import type { Ending } from './rounds.ts';

const FINISH = { stop: 'stop', refusal: 'content-filter', truncated: 'length' } as const;
const CHARACTERS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1500;

/** A scripted round as a provider would stream it, with one delta for each word. */
export function streamParts({ how, blocks }: Ending, prompt: LanguageModelV3Prompt, newId: () => string) {
  const parts: LanguageModelV3StreamPart[] = [];
  for (const [index, block] of blocks.entries()) {
    const id = String(index);
    if (typeof block === 'string') {
      parts.push({ type: 'text-start', id });
      for (const delta of block.match(/\S+\s*|\s+/g) ?? []) parts.push({ type: 'text-delta', id, delta });
      parts.push({ type: 'text-end', id });
    } else if (block.type === 'thought') {
      parts.push({ type: 'reasoning-start', id }, { type: 'reasoning-delta', id, delta: block.text });
      parts.push({ type: 'reasoning-end', id, providerMetadata: sign(block.text) });
    } else {
      const { name: toolName, id = newId() } = block;
      const input = typeof block.input === 'string' ? block.input : JSON.stringify(block.input);
      const cut = how === 'truncated' && index === blocks.length - 1;
      parts.push({ type: 'tool-input-start', id, toolName });
      parts.push({ type: 'tool-input-delta', id, delta: cut ? input.slice(0, -1) : input });
      if (!cut) parts.push({ type: 'tool-input-end', id }, { type: 'tool-call', toolCallId: id, toolName, input });
    }
  }
  if (how === 'cut-off' || how === 'stalled') return parts;

  const called = how === 'stop' && parts.some(({ type }) => type === 'tool-call');
  const input = prompt.reduce((sum, message) => sum + sizeOf(message).tokens, 0);
  const output = parts.filter(({ type }) => type.endsWith('-delta')).length;
  parts.push({
    type: 'finish',
    finishReason: { unified: called ? 'tool-calls' : FINISH[how], raw: how },
    usage: {
      inputTokens: { total: input, noCache: input, cacheRead: 0, cacheWrite: 0 },
      outputTokens: { total: output, text: undefined, reasoning: undefined },
    },
  });
  return parts;
}

/** Near enough to a real count for a context budget to take effect. */
const sizeOf = memoize(({ content }: LanguageModelV3Message) => {
  const tokensIn = (value: unknown) => Math.ceil(JSON.stringify(value).length / CHARACTERS_PER_TOKEN);
  if (typeof content === 'string') return { tokens: tokensIn(content) };
  return { tokens: content.reduce((sum, part) => sum + (part.type === 'file' ? IMAGE_TOKENS : tokensIn(part)), 0) };
});
