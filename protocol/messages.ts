/** Sayso's own form of a model conversation. It is stored as it is, and converted only at the provider's edge. */

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json | undefined };

/** What a provider attached to a part, such as a reasoning signature. It must return to the provider unchanged. */
export type ProviderData = Record<string, Record<string, Json | undefined>>;

export interface TextPart {
  type: 'text';
  text: string;
  provider?: ProviderData;
}

export interface ImagePart {
  type: 'image';
  mimeType: string;
  /** Base64. */
  data: string;
}

/** A model is shown one only if it is a PDF. */
export interface FilePart {
  type: 'file';
  mimeType: string;
  /** Base64. */
  data: string;
  name?: string;
}

export interface ReasoningPart {
  type: 'reasoning';
  text: string;
  provider?: ProviderData;
}

export interface CallPart {
  type: 'call';
  id: string;
  /** As the model wrote it. */
  name: string;
  /** Always an object, so that the history stays a valid request: `{}` when the call is flawed. */
  input: Record<string, unknown>;
  /** Why the call must not be run. */
  flaw?: 'unparsable' | 'cut-off';
  provider?: ProviderData;
}

export type ContentPart = TextPart | ImagePart | FilePart;
export type AssistantPart = TextPart | ReasoningPart | CallPart;

export interface ToolOutput {
  content: ContentPart[];
  isError: boolean;
}

/** Messages are immutable: adapters cache their conversions by identity. Several of one role may follow each other. */
export type Message =
  | { role: 'user'; content: ContentPart[] }
  | { role: 'assistant'; content: AssistantPart[] }
  | ({ role: 'tool'; callId: string; name: string } & ToolOutput);

/** A tool as its server lists it. What is not in its spec is for the operator, and reaches no model. */
export type ListedTool = ToolSpec & { destructive?: true };

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  inputSchema: Record<string, unknown>;
}

export interface Usage {
  /** The whole prompt, cache reads and writes included. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface ModelFailure {
  /**
   * `transient`: worth another try as it is. `too-long`: the prompt does not fit the model.
   * `rejected`: the provider objects to something in the prompt. `fatal`: no change to the prompt will help.
   */
  kind: 'transient' | 'too-long' | 'rejected' | 'fatal';
  /** For people. Holds no secret. */
  detail: string;
  retryAfterMs?: number;
  /** The provider is well, and has too much to do: HTTP 429. */
  busy?: true;
}

/** The images that every provider takes: these types, and this much base64. */
export const IMAGE_TYPES: readonly string[] = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
export const MAX_IMAGE_CHARS = 5 * 2 ** 20;

export const PDF = 'application/pdf';

export const isTextType = (mimeType: string): boolean =>
  /^text\/|^application\/(.+\+)?(json|x-ndjson|xml|(x-)?yaml|toml|javascript|x-sh|sql)$/.test(mimeType);

export const textPart = (text: string): TextPart => ({ type: 'text', text });

export const textOf = (parts: readonly (ContentPart | AssistantPart)[]): string =>
  parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export const addUsage = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
  cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
});
