import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { JSONObject, LanguageModelV3Message } from '@ai-sdk/provider';
import { isRecord } from '../../protocol/mcpl-fields.ts';

/**
 * Notes the fields in which an OpenAI-compatible endpoint sent its reasoning. An endpoint may need its own field back,
 * even empty, and may refuse any other. The SDK tells neither which it was, nor of `reasoning_details`.
 */
export const reasoningFields: MetadataExtractor = {
  extractMetadata: () => Promise.resolve(undefined),
  createStreamExtractor() {
    let reasoningContent: true | undefined;
    let reasoningDetails: JSONObject[] | undefined;
    return {
      processChunk(chunk) {
        const delta = (chunk as { choices?: { delta?: JSONObject }[] }).choices?.[0]?.delta;
        if (typeof delta?.reasoning_content === 'string') reasoningContent = true;
        if (!Array.isArray(delta?.reasoning_details)) return;
        reasoningDetails ??= [];
        for (const piece of delta.reasoning_details) if (isRecord(piece)) addDetail(reasoningDetails, piece);
      },
      buildMetadata: () =>
        reasoningContent || reasoningDetails ? { sayso: { reasoningContent, reasoningDetails } } : undefined,
    };
  },
};

/** A detail that holds words is streamed in pieces, with its signature in the last. An encrypted one comes whole. */
function addDetail(details: JSONObject[], piece: JSONObject): void {
  const last = details.at(-1);
  const words = piece.type === 'reasoning.text' ? 'text' : piece.type === 'reasoning.summary' ? 'summary' : undefined;
  const continues = last && last.type === piece.type && last.index === piece.index && !(last.signature && piece.text);
  if (!words || !continues) return void details.push({ ...piece });
  const whole = [last[words], piece[words]].filter((text) => typeof text === 'string').join('');
  for (const [key, value] of Object.entries(piece)) last[key] ||= value;
  last[words] = whole;
}

/** Puts back on an assistant's message the fields that `reasoningFields` noted, where the SDK would leave them out. */
export function withReasoningFields<Message extends LanguageModelV3Message>(message: Message): Message {
  if (message.role !== 'assistant') return message;
  const reasoning = message.content.filter((part) => part.type === 'reasoning');
  if (reasoning.length === 0) return message;
  const notes = reasoning.map(({ providerOptions }) => providerOptions?.sayso ?? {});
  const fields: JSONObject = {};
  if (notes.some((note) => note.reasoningContent))
    fields.reasoning_content = reasoning.map(({ text }) => text).join('');
  if (notes.some((note) => note.reasoningDetails))
    fields.reasoning_details = notes.flatMap((note) => (note.reasoningDetails ?? []) as JSONObject[]);
  return { ...message, providerOptions: { openaiCompatible: fields } };
}
