import { z } from 'zod';
import { showsItem, step, type Step } from '../../protocol/journal.ts';
import type { JournalReader, JournalSpan, Mention } from '../../protocol/operator.ts';
import { Table, type Rows } from '../table.ts';
import { agents } from './agents.ts';

const at = z.number();
const seq = z.number();

/**
 * By chapter and number. Chapter ids rise with time and this table sorts before all others, so new writes do not overlap
 * the files that hold old steps, and LevelDB need not merge those again.
 */
export const steps = new Table('#Step', ['text', 'number'], step);

/** By agent and first step: a run of steps that begins with a checkpoint. An `expired` one is being deleted. */
export const chapters = new Table(
  'Chapter',
  ['text', 'number'],
  z.object({ id: z.string(), at, expired: z.literal(true).optional() }),
);

/** By message id, agent and item: the step that admitted it. */
export const mentions = new Table('Mention', ['text', 'text', 'number'], z.object({ at, seq }));

/** By agent and item: the step that showed the items up to that one, and the step that began its turn. */
export const showings = new Table('Shown', ['text', 'number'], z.object({ at, seq, turn: seq }));

const CHAPTERS_AT_ONCE = 16;

/** Each agent's steps, and the indexes that find a message in them. */
export class Journal implements JournalReader {
  constructor(private readonly store: Rows) {}

  /** `turn` is the step that began the agent's latest turn. */
  append(step: Step, chapter: string, turn: number): void {
    const { agent, seq, at, event } = step;
    this.store.put(steps.key(chapter, seq), step);
    if (step.checkpoint) this.store.put(chapters.key(agent, seq), { id: chapter, at });
    if (event.type === 'admitted') {
      for (const { messageId, item } of event.items) {
        if (messageId !== null) this.store.put(mentions.key(messageId, agent, item), { at, seq });
      }
    } else if ('through' in event && showsItem(step, 1)) {
      this.store.put(showings.key(agent, event.through), { at, seq, turn });
    }
  }

  async spans(): Promise<JournalSpan[]> {
    const spans: JournalSpan[] = [];
    await this.store.committed();
    for await (const page of this.store.scan(chapters.range())) {
      for (const [[agent, first], { expired }] of page) {
        if (expired || spans.at(-1)?.agent === agent) continue;
        const last = this.store.get(agents.key(agent))?.seq;
        if (last) spans.push({ agent, first, last });
      }
    }
    // `last` may have been staged only.
    await this.store.committed();
    return spans;
  }

  async steps(agent: string, from: number, limit: number): Promise<Step[]> {
    const { store } = this;
    const start = Math.max(from, 0);
    const [around] = await store.page({ ...chapters.range(agent), lt: chapters.key(agent, start + 1) }, 1, true);
    const later = { ...chapters.range(agent), gte: chapters.key(agent, around?.[0][1] ?? 0) };
    const found: Step[] = [];
    for await (const page of store.scan(later, CHAPTERS_AT_ONCE)) {
      for (const [, { id, expired }] of page) {
        if (expired) continue;
        const range = { ...steps.range(id), gte: steps.key(id, start) };
        for (const [, step] of await store.page(range, limit - found.length)) found.push(step);
        if (found.length >= limit) return found;
      }
    }
    return found;
  }

  async showing(agent: string, item: number): Promise<Mention['shown']> {
    const [[, shown] = []] = await this.store.page({ ...showings.range(agent), gte: showings.key(agent, item) }, 1);
    return shown && { seq: shown.seq, turn: shown.turn };
  }

  async mentions(messageId: string): Promise<Mention[]> {
    const found: Mention[] = [];
    for (const [[, agent, item], { seq }] of await this.store.page(mentions.range(messageId), Infinity)) {
      const [admission] = await this.steps(agent, seq, 1);
      if (admission?.seq === seq) found.push({ agent, item, admitted: seq, shown: await this.showing(agent, item) });
    }
    return found;
  }
}
