import type { Refusal } from '../../protocol/mcpl.ts';

/** The host's answer to a request from a server. */
export type Reply = { result: object } | Failure;

export interface Failure {
  error: { code: number; message: string; data?: object };
}

export const CODE = {
  featureSetOff: -32001,
  notGranted: -32002,
  undeclaredSet: -32003,
  channelNotPermitted: -32017,
  headerMismatch: -32020,
  unsupportedRevision: -32022,
  unknownChannel: -32023,
  unavailable: -32030,
  tooLarge: -32031,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
} as const;

/** The fields that tell a server what to do about a refusal. */
export const advice = (refusal: Refusal) =>
  refusal === 'unavailable' ? { refusal, retryable: true, retryAfterMs: 1000 } : { refusal, retryable: false };

export const failure = (code: number, message: string): Failure => ({ error: { code, message } });

export const refuse = (code: number, refusal: Refusal, message: string, more?: object): Failure => ({
  error: { code, message, data: { ...advice(refusal), ...more } },
});

export const invalidParams = (issue: { field?: string; reason: string }): Failure =>
  refuse(CODE.invalidParams, 'invalid', issue.reason, { field: issue.field, reason: issue.reason });

export const unavailable = (): Failure =>
  refuse(CODE.unavailable, 'unavailable', 'the host is stopping, or cannot write to its store');
