import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import { createHash } from 'node:crypto';
import {
  IMAGE_TYPES,
  MAX_IMAGE_CHARS,
  PDF,
  textOf,
  textPart,
  type AssistantPart,
  type CallPart,
  type ContentPart,
  type Message,
  type ReasoningPart,
} from '../../protocol/messages.ts';
import type { Dialect } from './provider.ts';
import { wellFormedJson } from './well-formed.ts';

export type PromptMessage = Exclude<LanguageModelV3Message, { role: 'system' }>;
type PromptAssistantPart = Extract<PromptMessage, { role: 'assistant' }>['content'][number];

export interface Converted {
  /** Absent when nothing is left that a provider would accept. */
  message?: PromptMessage;
  /** The images of a tool result that cannot hold them. They follow the round's last result. */
  images?: PromptMessage;
}

export const UNSHOWN_IMAGE = '[an attachment that this model cannot be shown]';

/** Their messages have one field for text and one for reasoning, in no order. */
const WITHOUT_BLOCKS: Dialect[] = ['openai-compatible', 'ollama'];

export function convertMessage(message: Message, dialect: Dialect): Converted {
  switch (message.role) {
    case 'user':
      return { message: userMessage(presentable(message.content, dialect)) };
    case 'assistant': {
      const content = message.content.flatMap((part) => assistantPart(part, dialect));
      // Reasoning alone is an empty message to most providers. Those that keep blocks refuse one that ends with it.
      const spoken = content.findLastIndex(({ type }) => type !== 'reasoning') + 1;
      if (spoken === 0) return {};
      return {
        message: { role: 'assistant', content: WITHOUT_BLOCKS.includes(dialect) ? content : content.slice(0, spoken) },
      };
    }
    case 'tool':
      return toolResult(message, dialect);
  }
}

/** For a request that offers no tools, where some providers refuse calls and results. */
export function narrateCalls(message: Message): Message {
  if (message.role === 'tool') {
    const heading = textPart(`[${message.isError ? 'error from' : 'result of'} ${message.name}]`);
    return { role: 'user', content: [heading, ...message.content] };
  }
  if (message.role === 'user' || !message.content.some((part) => part.type === 'call')) return message;
  const content = message.content
    .filter((part) => part.type !== 'reasoning')
    .map((part) => (part.type === 'call' ? textPart(`\n[called ${part.name} ${JSON.stringify(part.input)}]\n`) : part));
  return { role: 'assistant', content };
}

/** Replaces each call id that the provider would refuse, the same way in every request. */
export function withCallIds(legal: RegExp, message: Message): Message {
  const fit = (id: string) => (legal.test(id) ? id : createHash('sha256').update(id).digest('hex').slice(0, 9));
  if (message.role === 'user') return message;
  if (message.role === 'tool') return { ...message, callId: fit(message.callId) };
  return {
    ...message,
    content: message.content.map((part) => (part.type === 'call' ? { ...part, id: fit(part.id) } : part)),
  };
}

/** Drops blank text, and names any image that would get the whole request refused. */
function presentable(parts: readonly ContentPart[], dialect: Dialect): ContentPart[] {
  return parts.flatMap((part): ContentPart[] => {
    if (part.type === 'text') return part.text.trim() ? [textPart(part.text.toWellFormed())] : [];
    if (part.type === 'file') return [part.mimeType === PDF && dialect !== 'ollama' ? part : textPart(UNSHOWN_IMAGE)];
    const fits = dialect !== 'anthropic' || part.data.length <= MAX_IMAGE_CHARS;
    const readable = IMAGE_TYPES.includes(part.mimeType) && part.data !== '' && !/[^A-Za-z0-9+/=]/.test(part.data);
    return [fits && readable ? part : textPart(UNSHOWN_IMAGE)];
  });
}

function userMessage(parts: readonly ContentPart[]): PromptMessage {
  const content = parts.map((part): LanguageModelV3TextPart | LanguageModelV3FilePart =>
    part.type === 'text'
      ? part
      : {
          type: 'file',
          mediaType: part.mimeType,
          data: part.data,
          ...(part.type === 'file' && { filename: part.name }),
        },
  );
  return { role: 'user', content: content.length > 0 ? content : [textPart('[empty]')] };
}

function assistantPart(part: AssistantPart, dialect: Dialect): PromptAssistantPart[] {
  switch (part.type) {
    case 'text':
      return part.text.trim() ? [{ type: 'text', text: part.text.toWellFormed(), providerOptions: part.provider }] : [];
    case 'reasoning': {
      // The SDK would send any text as `reasoning_content`, whichever field it came in.
      const inOtherField = dialect === 'openai-compatible' && !part.provider?.sayso?.reasoningContent;
      const text = inOtherField ? '' : part.text.toWellFormed();
      return accepts(dialect, part) ? [{ type: 'reasoning', text, providerOptions: part.provider }] : [];
    }
    case 'call': {
      const input = wellFormedJson(part.input);
      const providerOptions = callOptions(part);
      return [{ type: 'tool-call', toolCallId: part.id, toolName: legalName(part.name), input, providerOptions }];
    }
  }
}

/** A history outlives a change of model, so it may hold any provider's reasoning. */
function accepts(dialect: Dialect, { text, provider }: ReasoningPart): boolean {
  switch (dialect) {
    case 'anthropic':
      return Boolean(provider?.anthropic?.signature || provider?.anthropic?.redactedData);
    case 'openai':
      return Boolean(provider?.openai ?? provider?.azure);
    case 'openai-chat':
      return false;
    case 'google':
      return Boolean(provider?.google ?? provider?.vertex);
    case 'ollama':
      return Boolean(provider?.ollama);
    case 'openai-compatible':
      return Boolean(provider?.sayso);
    case 'other':
      return !provider?.anthropic && (text !== '' || !provider?.sayso);
  }
}

/** The openai-compatible SDK reports Gemini's signature under its own name, but looks for it under Google's. */
const callOptions = ({ provider }: CallPart) =>
  provider?.openaiCompatible?.thoughtSignature ? { google: provider.openaiCompatible } : provider;

/** A model can call a name that no request may contain. */
const legalName = (name: string) => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unknown';

function toolResult(message: Extract<Message, { role: 'tool' }>, dialect: Dialect): Converted {
  const { callId: toolCallId, isError } = message;
  const toolName = legalName(message.name);
  const parts = presentable(message.content, dialect);
  const images = parts.filter((part) => part.type !== 'text');
  const result = (output: LanguageModelV3ToolResultOutput): PromptMessage => ({
    role: 'tool',
    content: [{ type: 'tool-result', toolCallId, toolName, output }],
  });

  if (images.length > 0 && dialect === 'anthropic' && !isError && images.every(({ type }) => type === 'image')) {
    const value = parts.map((part) =>
      part.type === 'text' ? part : { type: 'image-data' as const, mediaType: part.mimeType, data: part.data },
    );
    return { message: result({ type: 'content', value }) };
  }
  const text =
    textOf(parts.map((part) => (part.type === 'text' ? part : textPart(`[${part.type} below]`)))) || '[no output]';
  // Only Anthropic's format has an error flag.
  const value = isError && dialect !== 'anthropic' && dialect !== 'other' ? `Error: ${text}` : text;
  return {
    message: result({ type: isError ? 'error-text' : 'text', value }),
    images: images.length > 0 ? userMessage([textPart(`[from the result of ${toolName}]`), ...images]) : undefined,
  };
}
