/** What a program says to an agent, and what it hears while the agent answers. */
import type { ZodType } from 'zod';
import type { Usage } from './messages.ts';
import type { Approval } from './operator.ts';

export interface Attachment {
  mimeType: string;
  /** Bytes, or base64. */
  data: Uint8Array | string;
  name?: string;
}

export interface SendOptions {
  /** `api` by default. With forks, each surface has a history of its own. */
  surface?: string;
  /** Who speaks, if not the operator. `id` is written as in `toolRules`, such as `web/42`. */
  person?: { id: string; name?: string };
  /** The model sees images and PDFs of up to 3.75 MiB, and text files. At most 1,000, and 60 MiB as base64. */
  attachments?: Attachment[];
}

export interface AskOptions<Answer = string> extends SendOptions {
  signal?: AbortSignal;
  /** The answer is asked for as JSON, and parsed by this. After two that do not fit, the call rejects with `UnfitAnswer`. */
  output?: ZodType<Answer>;
}

export type RunOptions<Answer = string> = Omit<AskOptions<Answer>, 'surface'>;

export interface StreamOptions<Answer = string> extends AskOptions<Answer> {
  /** Adds `tokens` and `discard` events. */
  tokens?: boolean;
  /** As `run` does, and not as `ask`. */
  ephemeral?: boolean;
}

export type TurnProgress =
  /** Words that the host has released to the caller. */
  | { type: 'text'; text: string }
  /** Text as the model writes it, before anything has decided whether it may be said. */
  | { type: 'tokens'; text: string }
  /** The tokens since the last `text` or `discard` are void, or some of them were kept back. */
  | { type: 'discard' }
  | { type: 'tool'; tool: string; callId: string; state: 'started' | 'completed' | 'failed' | 'dropped' }
  | { type: 'approval'; approval: Approval }
  | { type: 'usage'; usage: Usage };

export type StreamEvent<Answer = string> = TurnProgress | { type: 'end'; answer: Answer };
