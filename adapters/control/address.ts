import type { Operator, Reloaded } from '../../protocol/operator.ts';

export const SOCKET = 'control.sock';

/** What a command can ask of a running host. */
export type Control = Operator & { reload(): Promise<Reloaded> };

export const METHODS: readonly (keyof Control)[] = [
  'reload',
  'spans',
  'steps',
  'mentions',
  'search',
  'chats',
  'chat',
  'links',
  'incident',
  'status',
  'agentId',
  'access',
  'allow',
  'disallow',
  'findings',
  'advice',
  'forget',
  'brokenReferences',
  'schedules',
  'addSchedule',
  'cancelSchedule',
  'approvals',
  'approve',
  'deny',
  'drafts',
  'draft',
  'resend',
  'dismiss',
  'nudge',
  'abort',
  'pause',
  'resume',
  'unstick',
  'history',
  'conversations',
  'turns',
  'undo',
  'checkout',
];

/** What a call through the socket comes back with. */
export type Reply = { result?: unknown } | { error: string; refused: boolean; mistake?: boolean };
