import {
  APICallError,
  type JSONObject,
  type LanguageModelV3CallOptions,
  type LanguageModelV3Message,
  type LanguageModelV3StreamPart,
} from '@ai-sdk/provider';
import { randomUUID } from 'node:crypto';
import type { ModelConfig } from '../../protocol/config.ts';
import { followRedirects } from '../follow-redirects.ts';
import type { StreamingModel } from './language-model.ts';

/** On most machines Ollama's own default is 4,096, of which the system prompt and the tools take much. */
const WINDOW_TOKENS = 32_768;

interface Line {
  error?: string;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

/**
 * Ollama's own `/api/chat`, since its OpenAI-compatible endpoint cannot be asked for a window. Of the AI SDK's packages
 * for it, one needs Node 22. The other loses errors in a stream and the output limit, and turns thinking off.
 */
export function ollamaModel({ id, baseURL = 'http://127.0.0.1:11434', apiKey, headers }: ModelConfig): StreamingModel {
  const url = `${baseURL.replace(/(\/(api|v1))?\/*$/, '')}/api/chat`;
  return {
    async doStream(options) {
      const response = await followRedirects(url, {
        method: 'POST',
        headers: {
          'content-type': 'application/json',
          ...(apiKey && { authorization: `Bearer ${apiKey}` }),
          ...headers,
        },
        body: JSON.stringify(requestBody(id, options)),
        signal: options.abortSignal,
      });
      if (response.ok && response.body) return { stream: ReadableStream.from(streamParts(response.body)) };
      throw new APICallError({
        message: response.statusText,
        url,
        requestBodyValues: undefined,
        statusCode: response.status,
        responseHeaders: Object.fromEntries(response.headers),
        responseBody: await response.text(),
      });
    },
  };
}

function requestBody(model: string, request: LanguageModelV3CallOptions): object {
  const { prompt, tools, temperature, maxOutputTokens, providerOptions } = request;
  const { options, ...settings } = providerOptions?.ollama ?? {};
  return {
    // A prompt that does not fit is then an error, which starts a compaction. By default its oldest messages are dropped.
    truncate: false,
    shift: false,
    ...settings,
    options: { num_ctx: WINDOW_TOKENS, temperature, num_predict: maxOutputTokens, ...(options as JSONObject) },
    model,
    stream: true,
    messages: prompt.flatMap(wireMessages),
    tools: tools
      ?.filter((tool) => tool.type === 'function')
      .map(({ type, name, description, inputSchema }) => ({
        type,
        function: { name, description, parameters: inputSchema },
      })),
  };
}

function wireMessages({ role, content }: LanguageModelV3Message): object[] {
  if (role === 'system') return [{ role, content }];
  if (role === 'tool') {
    return content
      .filter((part) => part.type === 'tool-result')
      .map(({ toolCallId, toolName, output }) => ({
        role,
        tool_call_id: toolCallId,
        tool_name: toolName,
        content: 'value' in output ? output.value : '',
      }));
  }
  const words = (type: 'text' | 'reasoning') => content.flatMap((part) => (part.type === type ? part.text : []));
  const images = content.flatMap((part) => (part.type === 'file' ? [part.data] : []));
  const calls = content.flatMap((part) =>
    part.type === 'tool-call' ? { id: part.toolCallId, function: { name: part.toolName, arguments: part.input } } : [],
  );
  return [
    {
      role,
      content: words('text').join('\n\n'),
      thinking: words('reasoning').join('') || undefined,
      images: images.length > 0 ? images : undefined,
      tool_calls: calls.length > 0 ? calls : undefined,
    },
  ];
}

async function* linesOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  let rest = '';
  for await (const text of body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + text).split('\n');
    rest = lines.pop()!;
    yield* lines;
  }
  yield rest;
}

async function* streamParts(body: ReadableStream<Uint8Array>): AsyncGenerator<LanguageModelV3StreamPart> {
  for await (const text of linesOf(body)) {
    if (!text.trim()) continue;
    const { error, message = {}, done, done_reason: raw = 'stop', ...counts } = JSON.parse(text) as Line;
    if (error) yield { type: 'error', error };
    if (message.thinking)
      yield {
        type: 'reasoning-delta',
        id: '0',
        delta: message.thinking,
        providerMetadata: { ollama: { thinking: true } },
      };
    if (message.content) yield { type: 'text-delta', id: '0', delta: message.content };
    for (const { id = `call_${randomUUID().slice(0, 8)}`, function: called } of message.tool_calls ?? [])
      yield { type: 'tool-call', toolCallId: id, toolName: called.name, input: JSON.stringify(called.arguments ?? {}) };
    if (!done) continue;
    const unknown = undefined;
    yield {
      type: 'finish',
      finishReason: { unified: 'other', raw },
      usage: {
        inputTokens: { total: counts.prompt_eval_count, noCache: unknown, cacheRead: unknown, cacheWrite: unknown },
        outputTokens: { total: counts.eval_count, text: unknown, reasoning: unknown },
      },
    };
  }
}
