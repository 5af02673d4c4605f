import { replay, type ReplayOptions } from '../journal/replay.ts';
import type { Log } from '../journal/source.ts';
import { familyOf } from '../protocol/agent-id.ts';
import { conversationKey, describeConversation, isPeerSurface, type Conversation } from '../protocol/conversation.ts';

/** A turn that would have had other conversations to answer. */
export interface ChangedCompany {
  agent: string;
  turnId: string;
  /** The step that started it. */
  seq: number;
  /** The conversations that compete for a resident's turn, and that have a fork each otherwise. */
  conversations: Conversation[];
  /** What changes, in words. */
  summary: string;
}

interface Turn extends Omit<ChangedCompany, 'summary'> {
  isFork: boolean;
  startedAt: number;
  /** A message that comes later than this is left for the next turn. */
  lastRequestAt: number;
}

interface Asked {
  at: number;
  conversation: Conversation;
}

const distinct = (places: Conversation[]) => [...new Map(places.map((each) => [conversationKey(each), each])).values()];

async function readTurns(log: Log, options?: ReplayOptions) {
  const turns: Turn[] = [];
  const asked = new Map<string, Asked[]>();
  await replay(log, options, ({ agent, seq, at, event, effects }, { settings: { home } }) => {
    // Another agent is heard by a fork, whatever `forks` says.
    if (isPeerSurface(home)) return;
    const family = familyOf(agent);
    if (home && event.type === 'admitted' && event.items.some((facts) => facts.addressed && facts.conversational))
      (asked.get(family) ?? asked.set(family, []).get(family)!).push({ at, conversation: home });
    for (const effect of effects) {
      if (effect.type === 'turn-started') {
        const { turnId } = effect;
        const conversations = home ? [home] : [];
        turns.push({ agent, turnId, seq, conversations, isFork: home !== null, startedAt: at, lastRequestAt: at });
      }
      const turn = turns.at(-1);
      if (turn?.agent !== agent) continue;
      if (effect.type === 'infer') turn.lastRequestAt = at;
      if (effect.type === 'route' && effect.route.state === 'held')
        turn.conversations = distinct(effect.route.candidates.map(({ conversation }) => conversation));
    }
  });
  for (const list of asked.values()) list.sort((a, b) => a.at - b.at);
  return { turns, asked };
}

/** Those of a sorted list that came while a turn was still making requests. */
function during(list: Asked[], { startedAt, lastRequestAt }: Turn): Conversation[] {
  const firstWhere = (isPast: (at: number) => boolean) => {
    let [low, high] = [0, list.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isPast(list[middle]!.at)) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  const [from, to] = [firstWhere((at) => at >= startedAt), firstWhere((at) => at > lastRequestAt)];
  return list.slice(from, to).map(({ conversation }) => conversation);
}

/** With `forks`, the residents' turns that would have been split. Without, the forks' turns that would have had rivals. */
export async function changedCompany(log: Log, forks: boolean, options?: ReplayOptions): Promise<ChangedCompany[]> {
  const { turns, asked } = await readTurns(log, options);
  return turns.flatMap((turn) => {
    const { agent, turnId, seq, isFork } = turn;
    if (isFork === forks) return [];
    const rivals = isFork ? during(asked.get(familyOf(agent)) ?? [], turn) : [];
    const conversations = distinct([...turn.conversations, ...rivals]);
    if (conversations.length < 2) return [];
    const places = conversations.map(describeConversation).join(' and ');
    const summary = forks
      ? `was held between ${places}; each would have a turn of its own`
      : `had one conversation; would be held between ${places}`;
    return [{ agent, turnId, seq, conversations, summary }];
  });
}
