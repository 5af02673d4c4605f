import type { OpenStore } from '../actors/host/open-store.ts';
import { after, type Clock } from '../adapters/clock.ts';
import type { Operator } from '../protocol/operator.ts';
import type { Source } from './source.ts';

/** Long enough for the reads behind one click to share an opening. */
export const LINGER_MS = 250;

interface Ways {
  /** The host that runs on the store, if one does. It must not open the store. */
  reach: () => Promise<Operator | undefined>;
  open: () => Promise<OpenStore>;
}

/**
 * Reads a store through its host or, when that is stopped, directly. Only one process can hold a store, so a stopped
 * one is let go soon after each read, and is not `live`: the page then reads only when someone uses it.
 */
export function borrowStore(
  { reach, open }: Ways,
  clock: Clock,
): Required<Omit<Source, 'header'>> & { close(): Promise<void> } {
  let held: Promise<OpenStore> | undefined;
  let closing: Promise<unknown> = Promise.resolve();
  let readers = 0;
  let cancelRelease = () => {};

  async function release(): Promise<void> {
    cancelRelease();
    closing = Promise.allSettled([closing, held?.then((store) => store.close())]);
    held = undefined;
    await closing;
  }

  async function borrow<T>(use: (operator: Operator) => Promise<T>): Promise<T> {
    cancelRelease();
    readers++;
    try {
      return await use((await (held ??= closing.then(open))).operator);
    } finally {
      if (--readers === 0) cancelRelease = after(clock, LINGER_MS, () => void release());
    }
  }

  /** The host is looked for at each read, since it may have gone or come back since the last. */
  async function read<T>(use: (operator: Operator) => Promise<T>): Promise<T> {
    const host = await reach();
    if (!host) return borrow(use);
    return use(host).catch(async (error: unknown) => {
      if (await reach()) throw error;
      return borrow(use);
    });
  }

  return {
    spans: () => read((operator) => operator.spans()),
    steps: (...span) => read((operator) => operator.steps(...span)),
    mentions: (messageId) => read((operator) => operator.mentions(messageId)),
    conversations: (...query) => read((operator) => operator.conversations(...query)),
    drafts: (query) => read((operator) => operator.drafts(query)),
    draft: (id) => read((operator) => operator.draft(id)),
    search: (...query) => read((operator) => operator.search(...query)),
    chats: (page) => read((operator) => operator.chats(page)),
    chat: (...query) => read((operator) => operator.chat(...query)),
    links: (page) => read((operator) => operator.links(page)),
    approvals: () => read((operator) => operator.approvals()),
    schedules: (query) => read((operator) => operator.schedules(query)),
    status: () => read((operator) => operator.status()),
    live: async () => (await reach()) !== undefined,
    close: release,
  };
}
