import { familyOf } from '../../protocol/agent-id.ts';
import type { Waiting } from '../../protocol/operator.ts';
import type { QuestionState } from '../../protocol/snapshot.ts';
import type { Store } from '../../store/store.ts';
import { AgentFile } from '../../store/tables/agents.ts';
import { pauses } from '../../store/tables/pauses.ts';
import { questions } from '../../store/tables/questions.ts';
import type { Registry } from './registry.ts';

const CAUSES: Record<QuestionState, Waiting['cause']> = {
  unread: 'unread',
  read: 'answering',
  posting: 'posting',
  followingUp: 'follow-up',
  retrying: 'provider',
  awaitingServer: 'server-away',
  givenUp: 'given-up',
};

/** Every open question, oldest first: of one configured agent and its forks, or of all. No agent is loaded for it. */
export async function listWaiting(
  { store, agents }: { store: Store; agents: Registry },
  family?: string,
): Promise<Waiting[]> {
  /** What keeps an agent from starting a turn. */
  function obstacleOf(agent: string): Waiting['cause'] | undefined {
    const isPaused = store.get(pauses.key(familyOf(agent)))?.paused;
    if (!isPaused && agents.definitions.get(familyOf(agent))?.queues[0]!.isInLine(agent)) return 'queued';
    const { paused, parked } = new AgentFile(store, agent).read()?.charts.agent ?? {};
    if (isPaused === true || paused) return 'paused';
    return parked ? (parked.why === 'asleep' ? 'asleep' : 'provider') : undefined;
  }

  await store.committed();
  const all: Waiting[] = [];
  const obstacles = new Map<string, Waiting['cause'] | undefined>();
  for (const range of family === undefined ? [questions.range()] : questions.ofFamily(family)) {
    for await (const page of store.scan(range)) {
      for (const [[agent], { state, limit, detail, ...question }] of page) {
        const needsTurn = state === 'unread' || state === 'followingUp' || state === 'retrying';
        const holdUp = limit ? 'limit' : state === 'read' && detail !== undefined ? 'provider' : undefined;
        // A resident's record grows with its questions, so it is read once for them all.
        if (needsTurn && !obstacles.has(agent)) obstacles.set(agent, obstacleOf(agent));
        const cause = (needsTurn ? obstacles.get(agent) : undefined) ?? holdUp ?? CAUSES[state];
        all.push({ agent, ...question, cause, detail: limit ?? detail });
      }
    }
  }
  return all.sort((a, b) => a.since - b.since);
}
