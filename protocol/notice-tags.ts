/** Each line that the host writes to a model begins with one of these in brackets, so that an echo of it is known. */
export const NOTICE_TAGS = [
  'channels',
  'context',
  'delivered',
  'drafts',
  'earlier',
  'inference-failed',
  'loop',
  'not-delivered',
  'notices',
  'prose-routing',
  'rewind',
  'routing',
  'script',
  'send-failed',
  'summary',
  'thread',
  'time',
  'tools',
  'truncated',
  'turn',
  'unconfirmed',
  'unread',
  'waiting',
  'wake',
] as const;

export type NoticeTag = (typeof NOTICE_TAGS)[number];
