import { showsItem, type Step } from '../protocol/journal.ts';
import type { JournalReader, JournalSpan, Mention } from '../protocol/operator.ts';
import type { AgentRecord } from '../protocol/records.ts';
import { keys, partsOf, table, under } from './keys.ts';
import type { Store } from './store.ts';

/** Each agent's steps, and the indexes that find a message in them. */
export class Journal implements JournalReader {
  constructor(private readonly store: Store) {}

  /** `turn` is the step that began the agent's latest turn. */
  append(step: Step, turn: number): void {
    const { agent, seq, at, event } = step;
    this.store.put(keys.step(agent, seq), step);
    if (step.checkpoint) this.store.put(keys.cut(agent, seq), { at });
    if (event.type === 'admitted') {
      for (const { messageId, item } of event.items) {
        if (messageId !== null) this.store.put(keys.mention(messageId, agent, item), { at, seq });
      }
    } else if ('through' in event && showsItem(step, 1)) {
      this.store.put(keys.shown(agent, event.through), { at, seq, turn });
    }
  }

  step(agent: string, seq: number): Step | undefined {
    return this.store.get(keys.step(agent, seq));
  }

  async spans(): Promise<JournalSpan[]> {
    const spans: JournalSpan[] = [];
    for await (const page of this.store.scan(table('cut'))) {
      for (const [key] of page) {
        const [agent = '', seq] = partsOf(key);
        if (spans.at(-1)?.agent === agent) continue;
        const last = this.store.get<AgentRecord>(keys.agent(agent))?.seq;
        if (last) spans.push({ agent, first: Number(seq), last });
      }
    }
    // `last` may have been staged only.
    await this.store.committed();
    return spans;
  }

  async steps(agent: string, from: number, limit: number): Promise<Step[]> {
    const range = { ...table('step', agent), gte: keys.step(agent, Math.max(from, 0)) };
    return (await this.store.page<Step>(range, limit)).map(([, step]) => step);
  }

  async mentions(messageId: string): Promise<Mention[]> {
    const mentions: Mention[] = [];
    for (const [key, { seq }] of await this.store.page<{ seq: number }>(under(keys.mentions(messageId)), Infinity)) {
      const [, agent = '', number] = partsOf(key);
      const item = Number(number);
      const later = { ...table('shown', agent), gte: keys.shown(agent, item) };
      const [[, shown] = []] = await this.store.page<{ seq: number; turn: number }>(later, 1);
      if (this.step(agent, seq))
        mentions.push({ agent, item, admitted: seq, shown: shown && { seq: shown.seq, turn: shown.turn } });
    }
    return mentions;
  }
}
