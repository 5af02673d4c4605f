import type { Operator } from '../../protocol/operator.ts';

export const SOCKET = 'control.sock';

export const METHODS: readonly (keyof Operator)[] = [
  'spans',
  'steps',
  'mentions',
  'status',
  'agentId',
  'access',
  'allow',
  'disallow',
  'findings',
  'forget',
  'brokenReferences',
  'drafts',
  'draft',
  'resend',
  'dismiss',
  'nudge',
  'abort',
  'pause',
  'resume',
  'unstick',
];

/** What a call through the socket comes back with. */
export type Reply = { result?: unknown } | { error: string; refused: boolean };
