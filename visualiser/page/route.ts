/** What the page shows is all in its address, after the `#`. So every move is a link, and Back and reload work. */
import { useState } from 'preact/hooks';
import type { Conversation } from '../../protocol/conversation.ts';
import type { EntryView } from '../chat-views.ts';
import { useWindowEvent } from './hooks.ts';

const VIEWS = ['chats', 'approvals', 'schedules', 'links', 'steps'] as const;
const KINDS = ['surface', 'unscoped'] as const;

export type View = (typeof VIEWS)[number];

export interface Route {
  view: View;
  query?: string;
  /** Its label is not in the address. */
  conversation?: Conversation;
  /** A time to open the chat at, and the entry to mark there. */
  near?: number;
  entry?: string;
  agent?: string;
  step?: number;
}

export function readRoute(): Route {
  const parts = Object.fromEntries(new URLSearchParams(location.hash.slice(1))) as Partial<Record<string, string>>;
  const { q, server: serverId = '', channel: channelId, thread: threadId = null, entry, agent } = parts;
  const whole = (text?: string) => (text && Number.isFinite(+text) ? Math.trunc(+text) : undefined);
  const step = whole(parts.step);
  const kind = KINDS.find((each) => each === parts.kind) ?? 'channel';
  return {
    view: VIEWS.find((each) => each === parts.view) ?? (agent || step ? 'steps' : 'chats'),
    query: q?.trim() ? q : undefined,
    conversation: channelId === undefined ? undefined : { kind, serverId, channelId, threadId, label: '' },
    near: whole(parts.near),
    entry,
    agent,
    step,
  };
}

export function hrefOf({ view, query, conversation, ...rest }: Partial<Route>): string {
  const { kind, serverId: server, channelId: channel, threadId: thread } = conversation ?? {};
  const place = { kind: kind === 'channel' ? undefined : kind, server, channel, thread };
  const parts = Object.entries({ view: view === 'chats' ? undefined : view, q: query, ...place, ...rest });
  const given = parts.flatMap(([name, value]) =>
    value === undefined || value === null ? [] : [[name, String(value)]],
  );
  return `#${new URLSearchParams(given)}`;
}

/** A batch has several messages in one step, and an edit has the id of its original. */
export const keyOf = ({ agent, seq, id }: EntryView): string => `${seq} ${id} ${agent}`;

export const hrefOfStep = ({ agent, step }: EntryView): string => hrefOf({ agent, step });

/** A message or a post in its chat, and anything else where it can be seen. */
export function hrefOfEntry(entry: EntryView, query?: string): string {
  const { kind, conversation, at } = entry;
  if (kind === 'schedule') return hrefOf({ view: 'schedules' });
  if (!conversation || kind === 'turn' || kind === 'approval') return hrefOfStep(entry);
  return hrefOf({ query, conversation, near: Math.ceil(at), entry: keyOf(entry) });
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useWindowEvent('hashchange', () => setRoute(readRoute()));
  return route;
}
