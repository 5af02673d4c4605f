import { chatsIn } from '../journal/scanned-lines.ts';
import { showInput } from '../prompt/teams.ts';
import { familyOf } from '../protocol/agent-id.ts';
import { unlessRefused } from '../protocol/errors.ts';
import { conversationKey, inline, isPeerSurface, isSideSurface, type Conversation } from '../protocol/conversation.ts';
import { EXCERPT_CHARS } from '../protocol/journal.ts';
import type { Draft } from '../protocol/operator.ts';
import type { Chat, Entry, Page } from '../protocol/search.ts';
import { conversationLabel } from './agent-labels.ts';
import type { ChatApi, ChatView, EntryView } from './chat-views.ts';
import { stepOfAsker } from './find-steps.ts';
import type { Source } from './source.ts';

/** Someone who waits is nearly always among a chat's last few entries. If not, their id must do. */
const ENTRIES_FOR_A_NAME = 6;
const MOST_NAMES = 1000;

const labelOf = (place: Conversation) =>
  isPeerSurface(place) && !isSideSurface(place) ? `Questions from ${inline(place.label)}` : conversationLabel(place);

/** A message that woke nobody is shown where it arrived, since the turn that read it was someone else's. */
function stepOf({ kind, seq, turn, wakes }: Entry): number | undefined {
  return turn && (kind === 'turn' || wakes) ? (turn.end ?? turn.seq) : seq;
}

export function createChatApi(source: Source, draftCommands: (draft: Draft) => string[]): ChatApi {
  const reader = chatsIn(source);
  /** The list is read every second, and a question has only its asker's id. */
  const names = new Map<string, string>();

  function viewEntry(entry: Entry): EntryView {
    const { kind, author, text = '', conversation } = entry;
    const isCut =
      !source.search && kind === 'message' && (author ? `${author}: ${text}` : text).length === EXCERPT_CHARS;
    return {
      ...entry,
      family: familyOf(entry.agent),
      where: conversation ? labelOf(conversation) : undefined,
      step: stepOf(entry),
      cutAt: isCut ? EXCERPT_CHARS : undefined,
    };
  }

  const viewEntries = (page: Page<Entry>) => ({ ...page, items: page.items.map(viewEntry) });

  async function nameOf({ conversation }: Chat, { person, since }: Chat['waiting'][number]): Promise<string> {
    const key = `${since} ${person} ${conversationKey(conversation)}`;
    if (!names.has(key)) {
      const { items } = await reader.chat(conversation, { near: since, limit: ENTRIES_FOR_A_NAME });
      if (names.size === MOST_NAMES) names.clear();
      names.set(key, items.find((entry) => entry.person === person)?.author ?? person);
    }
    return names.get(key)!;
  }

  async function viewChat(chat: Chat): Promise<ChatView> {
    const waiting = [];
    for (const waiter of chat.waiting)
      waiting.push({ ...waiter, family: familyOf(waiter.agent), name: await nameOf(chat, waiter) });
    return { ...chat, label: labelOf(chat.conversation), waiting };
  }

  return {
    async chats(page) {
      const { items, next } = await reader.chats(page);
      return { items: await Promise.all(items.map(viewChat)), next };
    },

    async chat({ conversation, ...query }) {
      const page = viewEntries(await reader.chat(conversation, query));
      for (const entry of page.items) {
        if (entry.draftId === undefined || entry.mood !== 'failed') continue;
        const draft = await source.draft?.(entry.draftId).catch(unlessRefused);
        entry.commands = draft && draftCommands(draft);
      }
      return page;
    },

    search: async ({ query, ...page }) => viewEntries(await reader.search(query, page)),

    async links(page) {
      const { items, next } = await reader.links(page);
      return { items: items.map((link) => ({ ...link, message: viewEntry(link.message) })), next };
    },

    asker: (question) => stepOfAsker(source, question),

    async approvals() {
      return ((await source.approvals?.()) ?? []).map((approval) => ({
        ...approval,
        family: familyOf(approval.agent),
        where: labelOf(approval.conversation),
        input: showInput(approval.input, 2),
      }));
    },

    async schedules({ cursor, limit }) {
      const found = (await source.schedules?.({ after: cursor, limit: limit + 1 })) ?? [];
      const items = found.slice(0, limit).map((schedule) => ({
        ...schedule,
        where: schedule.conversation ? labelOf(schedule.conversation) : schedule.to,
      }));
      return { items, next: found.length > limit ? items.at(-1)!.id : undefined };
    },
  };
}
