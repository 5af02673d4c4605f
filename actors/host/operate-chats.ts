import type { Clock } from '../../adapters/clock.ts';
import type { Operator } from '../../protocol/operator.ts';
import type { ChatReader, Entry } from '../../protocol/search.ts';
import type { Store } from '../../store/store.ts';
import { Schedules } from '../../store/tables/schedules.ts';
import { listWaiting } from './list-waiting.ts';
import type { Registry } from './registry.ts';

interface Ports {
  store: Store;
  clock: Clock;
  agents: Registry;
}

/** No step tells of a schedule until it falls due. */
function scheduleNamed({ store }: Ports, id: string): Entry[] {
  const schedule = new Schedules(store).get(id);
  if (!schedule) return [];
  const { agent, dueAt, note, conversation = null } = schedule;
  const fate = `It is next due at ${new Date(dueAt).toJSON()}.`;
  return [{ kind: 'schedule', id, agent, at: dueAt, conversation, text: note, fate, mood: 'waiting' }];
}

/** The operator's search, and the lists of the conversations view. No agent is loaded for them. */
export function operateChats(ready: () => Ports, present: Pick<Operator, 'draft' | 'status'>): ChatReader {
  async function reader(): Promise<ChatReader> {
    const [{ readChats }, { indexedLines }, { describeHoldUp }] = await Promise.all([
      import('../../journal/chat-reader.ts'),
      import('../../journal/indexed-lines.ts'),
      import('../../journal/story/describe-waiting.ts'),
    ]);
    const waiting = async () =>
      (await listWaiting(ready())).map((each) => {
        const { conversation, agent, person, since, cause } = each;
        return { conversation, agent, person, since, givenUp: cause === 'given-up', why: describeHoldUp(each) };
      });
    return readChats(async () => {
      const { store, clock } = ready();
      await store.index.update();
      return indexedLines(store, { ...present, waiting, now: () => clock.now() });
    });
  }

  return {
    async search(query, page) {
      const found = await (await reader()).search(query, page);
      return page?.cursor ? found : { ...found, items: [...scheduleNamed(ready(), query.trim()), ...found.items] };
    },
    chats: async (page) => (await reader()).chats(page),
    chat: async (conversation, page) => (await reader()).chat(conversation, page),
    links: async (page) => (await reader()).links(page),
  };
}
