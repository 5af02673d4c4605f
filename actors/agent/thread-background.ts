import { within, type Clock } from '../../adapters/clock.ts';
import { earlierOf, threadNotice } from '../../prompt/earlier.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Notice } from '../../protocol/records.ts';
import type { Server } from '../servers/server.ts';
import { LEAD_UP, type Threads } from '../servers/threads.ts';

/** How far back a connector is asked to look for a parent that the host has not heard. */
const SEARCHED = 100;
const PATIENCE_MS = 3000;

/** What a thread's new fork is told of its parent, and of what led up to that. */
export function threadBackground(
  thread: Conversation,
  threads: Threads,
  server: Server | undefined,
  clock: Clock,
): Notice | Promise<Notice> {
  const heard = threads.leadUp(thread).map(([messageId, said]) => ({ messageId, ...said }));
  if (heard.length > 0 || !server?.channels.get(thread.channelId)?.maxHistory) return threadNotice(heard);
  return within(clock, PATIENCE_MS, server.history(thread.channelId, SEARCHED)).then((opened) => {
    const top = opened && 'history' in opened ? opened.history.filter(({ threadId }) => !threadId) : [];
    const end = top.findIndex(({ messageId }) => messageId === thread.threadId) + 1;
    const found = top.slice(Math.max(end - LEAD_UP - 1, 0), end);
    return threadNotice(found.map((message) => earlierOf(thread.serverId, message)));
  });
}
