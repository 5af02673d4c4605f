import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';

const FIRST_PAGE = 32;
const LARGEST_PAGE = 1024;

/** An agent's steps from `from` to `to`. Pages start small, since most callers stop early. */
export async function* pages(
  reader: JournalReader,
  agent: string,
  from: number,
  to = Infinity,
): AsyncGenerator<Step[]> {
  for (let size = FIRST_PAGE; from <= to; size = Math.min(size * 2, LARGEST_PAGE)) {
    const page = await reader.steps(agent, from, Math.min(size, to - from + 1));
    if (page.length === 0) return;
    yield page;
    from = page.at(-1)!.seq + 1;
  }
}

export async function* stepsFrom(reader: JournalReader, agent: string, from: number): AsyncGenerator<Step> {
  for await (const page of pages(reader, agent, from)) yield* page;
}

/** An agent's steps from `from` back to the oldest that has not expired. */
export async function* stepsBackFrom(reader: JournalReader, agent: string, from: number): AsyncGenerator<Step> {
  for (let to = from, size = 1; to > 0; to -= size, size = Math.min(Math.max(size * 2, FIRST_PAGE), LARGEST_PAGE)) {
    const first = Math.max(to - size + 1, 1);
    const page = (await reader.steps(agent, first, to - first + 1)).filter(({ seq }) => seq <= to);
    if (page.length === 0) return;
    yield* page.reverse();
  }
}
