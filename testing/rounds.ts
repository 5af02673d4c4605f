import type { RecordedRequest } from './recorded-request.ts';

export interface CallBlock {
  type: 'call';
  name: string;
  /** A string is sent as the raw JSON, so it can be malformed. */
  input: Record<string, unknown> | string;
  id?: string;
}

export interface ThoughtBlock {
  type: 'thought';
  text: string;
}

export type Block = string | CallBlock | ThoughtBlock;

export interface Ending {
  type: 'ending';
  how: 'stop' | 'refusal' | 'truncated' | 'cut-off' | 'stalled';
  blocks: readonly Block[];
}

export interface HttpError {
  type: 'http-error';
  status: number;
  /** The `Retry-After` header: seconds, or a date. */
  retryAfter?: number | Date;
  message?: string;
}

export type Reply = Block | readonly Block[] | Ending | HttpError;

/** One model response, or a function that chooses it. */
export type Round = Reply | ((request: RecordedRequest) => Reply | Promise<Reply>);

/** A tool call. Without an `id` it gets a fresh one. */
export const call = (name: string, input: CallBlock['input'] = {}, id?: string): CallBlock => ({
  type: 'call',
  name,
  input,
  id,
});

/** Signed reasoning. */
export const thought = (text: string): ThoughtBlock => ({ type: 'thought', text });

const ending =
  (how: Ending['how']) =>
  (...blocks: Block[]): Ending => ({ type: 'ending', how, blocks });

/** The provider refuses, after these blocks. */
export const refusal = ending('refusal');

/** The token limit strikes in the last block: a call there loses the end of its arguments. */
export const truncated = ending('truncated');

/** The stream ends after these blocks, with no finish. */
export const cutOff = ending('cut-off');

/** The stream goes silent after these blocks, until the request is aborted. */
export const stalled = ending('stalled');

/** The request fails. The message decides some cases, as "prompt is too long" does for a 400. */
export const httpError = (status: number, details: Pick<HttpError, 'retryAfter' | 'message'> = {}): HttpError => ({
  type: 'http-error',
  status,
  ...details,
});
