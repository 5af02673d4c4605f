import type { LanguageModelV3Message } from '@ai-sdk/provider';
import type { Prompt } from './prompt.ts';

const BREAKPOINT = { anthropic: { cacheControl: { type: 'ephemeral' } } };

const marked = <Block extends object>(block: Block): Block => ({ ...block, providerOptions: BREAKPOINT });

/** Places cache breakpoints and makes call ids legal. The next request will repeat `stableLength` messages. */
export function fitAnthropic({ prompt, tools }: Prompt, stableLength: number): Prompt {
  // Anthropic looks only 20 blocks back from a breakpoint, so the previous request's end gets one too.
  const previousEnd = prompt.findLastIndex(({ role }, index) => role === 'assistant' && index < stableLength) - 1;
  // Tools are cached ahead of the system prompt, so a breakpoint there covers both.
  const hasSystem = prompt[0]?.role === 'system';
  const breakpoints = [hasSystem ? 0 : -1, previousEnd, stableLength - 1];
  return {
    prompt: withLegalIds(prompt).map((message, index) => (breakpoints.includes(index) ? marked(message) : message)),
    tools: hasSystem ? tools : tools?.with(-1, marked(tools.at(-1)!)),
  };
}

/** Ids that another provider made may repeat across rounds, or hold characters that Anthropic refuses. */
function withLegalIds(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const used = new Set<string>();
  const latest = new Map<string, string>();
  return prompt.map((message) => {
    if (message.role === 'system' || message.role === 'user') return message;
    const content = message.content.map((part) => {
      if (part.type === 'tool-call') {
        let id = part.toolCallId.replace(/[^\w-]/g, '_');
        while (used.has(id)) id += `_${used.size}`;
        used.add(id);
        latest.set(part.toolCallId, id);
      }
      return 'toolCallId' in part ? { ...part, toolCallId: latest.get(part.toolCallId) } : part;
    });
    return { ...message, content } as LanguageModelV3Message;
  });
}
