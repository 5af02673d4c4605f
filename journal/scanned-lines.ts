import { conversationKey } from '../protocol/conversation.ts';
import { showsItem, type Step } from '../protocol/journal.ts';
import type { JournalReader, Mention } from '../protocol/operator.ts';
import type { ChatReader } from '../protocol/search.ts';
import { chatsOf, LineReader, LINKS, type Line } from '../store/search/line-reader.ts';
import { readChats, type LineSource, type Recent, type Waiter } from './chat-reader.ts';
import { DraftStates } from './draft-states.ts';
import { pages, stepsBackFrom, stepsFrom } from './pages.ts';
import { QUESTION_STATES } from './story/describe-effect.ts';
import { startsTurn } from './story/turn-reader.ts';

const WINDOW = 512;

interface Window {
  agent: string;
  from: number;
}

const idOf = ({ agent, from }: Window) => `${from} ${agent}`;
const windowOf = ({ agent, seq }: Pick<Step, 'agent' | 'seq'>): Window => ({ agent, from: seq - ((seq - 1) % WINDOW) });

async function readWindow(reader: JournalReader, { agent, from }: Window): Promise<Line[]> {
  const lead: Step[] = [];
  for await (const step of stepsBackFrom(reader, agent, from - 1)) {
    if (!step.states.turn) break;
    lead.unshift(step);
    if (startsTurn(step)) break;
  }
  const lines = new LineReader();
  const steps = [...lead, ...(await reader.steps(agent, from, WINDOW))];
  return steps.flatMap((step) => lines.read(step)).filter(({ seq }) => seq >= from && seq < from + WINDOW);
}

/** One pass over a whole log: each chat's windows, its last activity, and who was waiting at the end. */
async function survey(reader: JournalReader) {
  const windows = new Map<string, Map<string, Window & { at: number }>>();
  const recent = new Map<string, Recent>();
  const waiting = new Map<string, Waiter>();
  for (const { agent, first, last } of await reader.spans()) {
    const lines = new LineReader();
    for await (const page of pages(reader, agent, first, last)) {
      for (const step of page) {
        const { at } = step;
        const window = { ...windowOf(step), at };
        for (const line of lines.read(step)) {
          for (const chat of chatsOf(line)) {
            (windows.get(chat) ?? windows.set(chat, new Map()).get(chat)!).set(idOf(window), window);
            if (chat !== LINKS && at >= (recent.get(chat)?.at ?? at))
              recent.set(chat, { conversation: line.conversation!, agent, at });
          }
        }
        for (const effect of step.effects) {
          if (effect.type !== 'question') continue;
          const { conversation, state, person, since } = effect;
          const key = agent + conversationKey(conversation);
          const why = `the question ${QUESTION_STATES[state]}`;
          if (state === 'answered' || state === 'declined') waiting.delete(key);
          else waiting.set(key, { conversation, agent, person, since, givenUp: state === 'givenUp', why });
        }
      }
    }
  }
  return { windows, recent, waiting, newestFirst: [...recent.values()].sort((a, b) => b.at - a.at) };
}

/** Reads on from each message until it is shown. That step may show later ones too. */
async function findShowings(reader: JournalReader, lines: Line[]): Promise<Map<Line, Mention['shown']>> {
  const shown = new Map<Line, Mention['shown']>();
  const messages = lines.filter(({ facts }) => facts).sort((a, b) => a.seq - b.seq);
  for (const line of messages) {
    if (shown.has(line)) continue;
    let showing: Step | undefined;
    for await (const step of stepsFrom(reader, line.agent, line.seq)) {
      if (!showsItem(step, line.facts!.item)) continue;
      showing = step;
      break;
    }
    for (const other of messages) {
      if (other.agent !== line.agent || shown.has(other) || (showing && !showsItem(showing, other.facts!.item)))
        continue;
      // Any step of a turn leads to its start.
      shown.set(other, showing && { seq: showing.seq, turn: showing.seq });
    }
  }
  return shown;
}

/** A journal that has no index and does not change. A search goes through one agent after another, each newest first. */
function scannedLines(reader: JournalReader): LineSource {
  let surveyed: ReturnType<typeof survey> | undefined;
  const drafts = new DraftStates(reader);
  const whole = () => (surveyed ??= survey(reader));

  async function windowsOf(chat: string | undefined): Promise<(Window & { at?: number })[]> {
    if (chat !== undefined)
      return [...((await whole()).windows.get(chat)?.values() ?? [])].reverse().sort((a, b) => b.at - a.at);
    return (await reader.spans()).flatMap(({ agent, first, last }) => {
      const { from: newest } = windowOf({ agent, seq: last });
      const length = (newest - windowOf({ agent, seq: first }).from) / WINDOW + 1;
      return Array.from({ length }, (_, back) => ({ agent, from: newest - back * WINDOW }));
    });
  }

  return {
    now: () => Date.now(),
    async *batches(of, from) {
      const windows = await windowsOf(typeof of === 'string' ? of : undefined);
      const start = from === undefined ? 0 : windows.findIndex((window) => idOf(window) === from);
      for (const window of start < 0 ? [] : windows.slice(start))
        yield { id: idOf(window), newest: window.at, read: () => readWindow(reader, window) };
    },
    async *recent(after) {
      const { newestFirst } = await whole();
      for (let at = Number(after ?? 0); at < newestFirst.length; at++) yield [String(at + 1), newestFirst[at]!];
    },
    lastActivity: async (conversation) => (await whole()).recent.get(conversationKey(conversation)),
    waiting: async () => [...(await whole()).waiting.values()],
    contextOf: async (lines) => ({ reader, drafts, shown: await findShowings(reader, lines) }),
  };
}

/** Search and conversations for any journal: a host's or a store's own, or a scan of an exported log. Keep the result. */
export function chatsIn(reader: JournalReader & Partial<ChatReader>): ChatReader {
  if (reader.search) return reader as ChatReader;
  const lines = scannedLines(reader);
  return readChats(() => Promise.resolve(lines));
}
