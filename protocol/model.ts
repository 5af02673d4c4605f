import type { Remedy } from './events.ts';
import type { AssistantPart, Message, ModelFailure, ToolSpec, Usage } from './messages.ts';

export interface ModelRequest {
  system: string;
  /** Starts with a user message, ends with a user or tool message, and pairs every call with its result. */
  messages: readonly Message[];
  /** The same array for as long as the tools are the same. */
  tools: readonly ToolSpec[];
  /** How many of the leading messages the next request will repeat. The default is all of them. */
  stable?: number;
  maxOutputTokens?: number;
  temperature?: number;
  signal: AbortSignal;
  /** Text as it is written. It is never reasoning, arguments or call markup. A round costs less CPU without it. */
  onText?: (delta: string) => void;
}

export type ModelResult =
  | {
      ok: true;
      /** In the order written. Each of the provider's blocks of text is a part, and none is blank. */
      content: AssistantPart[];
      finish: 'stop' | 'length' | 'refusal';
      usage: Usage;
      remedies?: Remedy[];
    }
  | { ok: false; failure: ModelFailure };

export interface Model {
  readonly id: string;
  readonly vendor: string;
  /** One round. The same request is never sent twice. Never rejects, and settles promptly once `signal` aborts. */
  infer(request: ModelRequest): Promise<ModelResult>;
  /** The tools whose schemas its provider has refused, and whether each is left out altogether. */
  readonly refusedTools?: () => { name: string; isLeftOut: boolean }[];
}

/** A model as MCPL describes it to a server. */
export const modelInfoOf = ({ id, vendor }: Model, contextWindow: number) => ({
  id,
  vendor,
  contextWindow,
  capabilities: ['tools'],
});

export type ModelInfo = ReturnType<typeof modelInfoOf>;
