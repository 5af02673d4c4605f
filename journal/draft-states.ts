import { unlessRefused } from '../protocol/errors.ts';
import type { JournalReader, Operator } from '../protocol/operator.ts';
import type { LogFile } from './log-file.ts';
import { stepsFrom } from './pages.ts';
import type { SegmentStory, TurnStory } from './story/story.ts';
import { withDraft, type DraftNews } from './story/verdict.ts';

const EVERY_AGENT = '*';

/** Where drafts stand now, which may be any time after their turns. A store knows; a log is read to its end. */
export class DraftStates {
  /** By agent. A log does not change, so it is read once. */
  readonly #logged = new Map<string, Promise<Map<string, DraftNews>>>();

  constructor(private readonly source: JournalReader & Partial<Pick<Operator, 'draft'> & Pick<LogFile, 'stepsWith'>>) {}

  /** The turn, with the fates that its segments have now. */
  async update(turn: TurnStory): Promise<TurnStory> {
    const now = async (segment: SegmentStory) =>
      withDraft(segment, segment.draft && (await this.find(turn.agent, segment.draft.id)));
    return { ...turn, segments: await Promise.all(turn.segments.map(now)) };
  }

  async find(agent: string, id: string): Promise<DraftNews | undefined> {
    // A draft that has expired stays as its turn left it.
    if (this.source.draft) return this.source.draft(id).catch(unlessRefused);
    const scope = this.source.stepsWith ? EVERY_AGENT : agent;
    if (!this.#logged.has(scope)) this.#logged.set(scope, this.#read(agent));
    return (await this.#logged.get(scope)!).get(id);
  }

  async #read(agent: string): Promise<Map<string, DraftNews>> {
    const drafts = new Map<string, DraftNews>();
    try {
      for await (const { effects } of this.source.stepsWith?.('"draft"') ?? stepsFrom(this.source, agent, 0)) {
        for (const effect of effects) {
          // A draft's first state is in its turn already.
          if (effect.type === 'draft' && !effect.reason) drafts.set(effect.id, { ...drafts.get(effect.id), ...effect });
        }
      }
    } catch (error) {
      unlessRefused(error);
    }
    return drafts;
  }
}
