import type { OpenStore } from '../actors/host/open-store.ts';
import { after, type Clock } from '../adapters/clock.ts';
import type { Source } from './source.ts';

/** Long enough for the reads behind one click to share an opening. */
export const LINGER_MS = 250;

/**
 * Reads a store through its host or, when that is stopped, directly. Only one process can hold a store, so a stopped
 * one is let go soon after each read, and is not `live`: the page then reads only when someone uses it.
 */
export function borrowStore(
  open: () => Promise<OpenStore>,
  clock: Clock,
): Required<Source> & { close(): Promise<void> } {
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

  async function read<T>(use: (store: OpenStore) => Promise<T> | T): Promise<T> {
    cancelRelease();
    readers++;
    let keep = false;
    try {
      const store = await (held ??= closing.then(open));
      const result = await use(store);
      // A failure is the sign that a host has gone. Until then, holding on to it keeps nobody out.
      keep = store.running;
      return result;
    } finally {
      if (--readers === 0 && !keep) cancelRelease = after(clock, LINGER_MS, () => void release());
    }
  }

  return {
    spans: () => read(({ operator }) => operator.spans()),
    steps: (...span) => read(({ operator }) => operator.steps(...span)),
    mentions: (messageId) => read(({ operator }) => operator.mentions(messageId)),
    drafts: (query) => read(({ operator }) => operator.drafts(query)),
    draft: (id) => read(({ operator }) => operator.draft(id)),
    status: () => read(({ operator }) => operator.status()),
    live: () => read(({ running }) => running),
    close: release,
  };
}
