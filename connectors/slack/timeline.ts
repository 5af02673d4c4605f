import { pages, Refusal, type Api, type Call } from './api.ts';
import { messagesIn, threadOf, type Message } from './schemas.ts';

type Ask = <Result>(call: Call<Result>) => Promise<Result>;

const PAGE = { limit: 200, include_all_metadata: true };
/** How far before an absence a channel is searched for threads that went on during it. */
const LOOK_BACK = { seconds: 30 * 86_400, messages: 1000 };

/** A channel's top level, newest first, between two times in seconds. */
export async function* topLevel(ask: Ask, channel: string, after = 0, before?: string): AsyncGenerator<Message> {
  // With `oldest` alone, Slack would begin its pages at that end.
  const query = { ...PAGE, channel, latest: before };
  for await (const page of pages((cursor) => ask(({ conversations }) => conversations.history({ ...query, cursor }))))
    for (const message of messagesIn(page)) {
      if (Number(message.ts) <= after) return;
      if (before === undefined || Number(message.ts) < Number(before)) yield message;
    }
}

/** A thread's replies since a time. One whose parent has gone has none. */
export async function repliesIn(ask: Ask, channel: string, ts: string, after: number): Promise<Message[]> {
  const query = { ...PAGE, channel, ts, oldest: after.toFixed(6) };
  const replies: Message[] = [];
  try {
    for await (const page of pages((cursor) => ask(({ conversations }) => conversations.replies({ ...query, cursor }))))
      replies.push(...messagesIn(page).filter((reply) => threadOf(reply) === ts && Number(reply.ts) > after));
  } catch (error) {
    if (!(error instanceof Refusal && error.code === 'thread_not_found')) throw error;
  }
  return replies;
}

/**
 * What has been written or edited in a channel since a time, oldest first, but not before the bot joined it. Slack lists
 * replies only thread by thread: those are found by their parents, and `threads` names some that may be too old for that.
 */
export async function missedIn(api: Api, channel: string, me: string, since: number, threads: string[]) {
  const missed = new Map<string, Message>();
  const active = new Set(threads);
  let [older, joinedAt] = [0, 0];
  for await (const message of topLevel(api.read, channel, since - LOOK_BACK.seconds)) {
    const { ts, subtype, user, latest_reply, edited } = message;
    if (/^(channel|group)_join$/.test(subtype ?? '') && user === me) joinedAt ||= Number(ts);
    if (Number(edited?.ts ?? ts) > since) missed.set(ts, message);
    if (Number(latest_reply) > since) active.add(ts);
    else if (latest_reply) active.delete(ts);
    if (Number(ts) <= since && ++older === LOOK_BACK.messages) break;
  }
  for (const thread of active)
    for (const reply of await repliesIn(api.read, channel, thread, since)) missed.set(reply.ts, reply);
  return [...missed.values()].filter(({ ts }) => Number(ts) > joinedAt).sort((a, b) => Number(a.ts) - Number(b.ts));
}
