import { familyOf } from '../protocol/agent-id.ts';
import type { JournalSpan } from '../protocol/operator.ts';
import type { AgentLabels } from './agent-labels.ts';
import type { AgentView } from './views.ts';

const MOST_AGENTS = 100;

const isFork = ({ agent }: JournalSpan) => agent !== familyOf(agent);

export const forksLast = (spans: JournalSpan[]): JournalSpan[] =>
  spans.toSorted((a, b) => Number(isFork(a)) - Number(isFork(b)));

/** An agent that the filter names in full comes first, so that `#team-1` does not lead to `#team-10`. */
export async function findAgents(
  spans: JournalSpan[],
  labels: AgentLabels,
  filter: string,
): Promise<{ agents: AgentView[]; matches: number }> {
  const wanted = filter.trim().toLowerCase();
  if (!wanted) return { agents: await labels.add(forksLast(spans).slice(0, MOST_AGENTS)), matches: spans.length };

  const words = wanted.split(/\s+/);
  const found = (await labels.add(forksLast(spans))).filter(({ agent, label }) =>
    words.every((word) => `${label} ${agent}`.toLowerCase().includes(word)),
  );
  const isNamed = ({ agent, label }: AgentView) =>
    [agent, label, label.replace(/^[^/]*\//, ''), label.replace(/^[^/]*\/#/, '')].some(
      (name) => name.toLowerCase() === wanted,
    );
  const ranked = [...found.filter(isNamed), ...found.filter((agent) => !isNamed(agent))];
  return { agents: ranked.slice(0, MOST_AGENTS), matches: found.length };
}
