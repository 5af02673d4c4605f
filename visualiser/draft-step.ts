import { stepsBackFrom } from '../journal/pages.ts';
import { Refused } from '../protocol/errors.ts';
import type { Draft, JournalReader } from '../protocol/operator.ts';

/** The step that wrote a draft's text. A draft knows only its time, so the search goes back from there. */
export async function stepOfDraft(reader: JournalReader, { id, agent, createdAt }: Draft): Promise<number> {
  let { first: low = 1, last: high = 0 } = (await reader.spans()).find((span) => span.agent === agent) ?? {};
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const [step] = await reader.steps(agent, middle, 1);
    if (step && step.at <= createdAt) low = middle;
    else high = middle - 1;
  }
  for await (const { seq, words } of stepsBackFrom(reader, agent, high)) if (words?.[id] !== undefined) return seq;
  throw new Refused(`The journal no longer has the turn that wrote draft ${id}.`);
}
