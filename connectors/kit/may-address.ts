import { ADDRESSING_TAGS } from '../../protocol/mcpl.ts';

/** Whether a message addresses the agent, or is in a thread under its post, where the host may find that it does. */
export const mayAddress = (tags: readonly string[]): boolean =>
  tags.some((tag) => ADDRESSING_TAGS.includes(tag)) ||
  (tags.includes('chat:to-self') && !tags.includes('chat:reaction'));
