import type { EffectOf, Outcome } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { Draft, Receipt } from '../../protocol/operator.ts';
import type { Words } from '../../protocol/records.ts';
import { KeptWords } from './segments.ts';
import { failureNotice } from '../../prompt/notices.ts';
import type { Runner } from './agent.ts';

const UNSENT = '{{unsent}}';

/** The text of each segment, from the round that wrote it until its fate is carried out. */
export class Speech {
  readonly words: KeptWords;
  readonly #waiting = new Map<string, (outcome: Outcome & { draftId?: string }) => void>();

  constructor(
    private readonly runner: Runner,
    segments: string[],
  ) {
    this.words = new KeptWords(runner.id, runner.world.store, segments);
  }

  /** Returns the segment's id, which is also the id of its draft if it becomes one. */
  keep(words: Words): string {
    const segment = `d${this.runner.world.store.nextId()}`;
    this.words.set(segment, words);
    return segment;
  }

  /** Queues a tool's publish or a resend, and resolves once its outcome is on disk. */
  publish(words: Words, job: Pick<Job, 'place' | 'source' | 'turnId'>): Promise<Receipt & { draftId?: string }> {
    const { runner } = this;
    if (runner.disposed || runner.charts.state === 'stopped')
      return Promise.resolve({ outcome: 'failed', detail: 'the host is stopping', place: job.place });
    const segment = this.keep(words);
    return new Promise((resolve) => {
      this.#waiting.set(segment, (outcome) => resolve({ ...outcome, place: runner.reach.relabel(job.place) }));
      runner.send({ type: 'publish-requested', job: { ...job, segment, streamId: null } }, { [segment]: words.text });
    });
  }

  decided({ segment, fate, via, announcement }: EffectOf<'fate'>): void {
    const { runner } = this;
    const { briefing, drafting } = runner;
    const targeted = !announcement && (via !== 'route' || (fate.kind === 'draft' && fate.reason === 'bounced'));
    const kept = this.words.get(segment)!;
    const words = targeted && kept.text.includes(UNSENT) ? this.#expand(kept.text) : kept;

    if (fate.kind === 'post' && fate.place.kind !== 'surface') {
      if (words !== kept) this.words.set(segment, words);
      return briefing.note({ segment, fate });
    }
    this.words.delete(segment);
    if (fate.kind === 'post') {
      briefing.note({ segment, fate, delivered: true });
      runner.trace({ type: 'surface:reply', surface: fate.place.channelId, text: words.text });
      runner.askers.hear(fate.place, words.text);
    } else if (fate.kind === 'draft') {
      const draftId = drafting.hold(segment, words, fate.reason)?.id;
      if (!draftId) return briefing.add('prose-routing', `${words.objection}.`);
      briefing.note({ segment, fate, draftId, ...((fate.quiet ?? fate.reason === 'bounced') && { told: true }) });
      if (fate.reason === 'ambiguous') runner.askers.held(draftId);
      const text = `Text with ${via === 'envelope' ? 'a bad' : 'no'} target bounced, and is draft ${draftId}.`;
      if (fate.reason === 'bounced') briefing.add('prose-routing', text, { draftId, bounce: true });
    } else {
      briefing.note({ segment, fate });
      runner.trace({ type: 'prose:withheld', cause: fate.cause });
      if (fate.cause !== 'envelope' || via !== 'envelope' || !words.draft) return;
      const problem = drafting.dismiss(words.draft.id);
      if (problem) briefing.add('prose-routing', problem);
    }
  }

  settled(settled: EffectOf<'settled'>): void {
    const { runner } = this;
    const { segment, source, streamId } = settled.job;
    const place = runner.reach.relabel(settled.job.place);
    const words = this.words.get(segment)!;
    const spoken = source === 'prose' || source === 'announcement';
    const outcome: Outcome =
      settled.outcome === 'delivered'
        ? { outcome: 'delivered', messageId: settled.messageId }
        : { outcome: settled.outcome, detail: settled.detail };
    const { serverId, channelId, threadId } = place;
    let draft: Draft | undefined;
    // A stream still needs its text, for the chunk and the complete. The draft is no longer on its way.
    if (outcome.outcome !== 'delivered' || !streamId) this.words.delete(segment);
    else if (words.draft) this.words.set(segment, { text: words.text });

    if (outcome.outcome === 'delivered') {
      if (words.draft) runner.drafting.deliver(words.draft.id, place, outcome.messageId);
      if (spoken)
        runner.trace({
          type: 'mcpl:speech-routed',
          serverId,
          channelId,
          threadId,
          messageId: outcome.messageId ?? undefined,
        });
    } else {
      if (source !== 'tool' || outcome.outcome === 'unknown')
        draft = runner.drafting.hold(segment, words, 'bounced', { ...outcome, place });
      if (spoken)
        runner.trace({
          type: 'mcpl:speech-route-failed',
          serverId,
          channelId,
          threadId,
          outcome: outcome.outcome,
          reason: outcome.detail,
        });
    }
    if (spoken && (draft ?? outcome.outcome === 'delivered'))
      runner.briefing.note({
        segment,
        fate: { kind: 'post', place },
        ...(draft ? { draftId: draft.id, told: true } : { delivered: true }),
      });
    else if (spoken) runner.briefing.strike(segment);

    const waiting = this.#waiting.get(segment);
    const receipt = { place, draftId: draft?.id, ...outcome };
    if (waiting) runner.world.store.after(() => this.#waiting.delete(segment) && waiting(receipt));
    if (receipt.outcome !== 'delivered' && (!waiting || settled.job.turnId !== (runner.charts.turn?.id ?? null))) {
      // What was refused for its draft's sake is news whatever becomes of that draft.
      const subject = words.objection ? undefined : draft;
      runner.briefing.add(
        'send-failed',
        failureNotice(receipt, subject ?? (draft?.id === segment ? draft : undefined)),
        { draftId: subject?.id },
      );
    }
  }

  /** The agent is leaving memory. Whatever is still queued or attempted is settled when it is rebuilt. */
  abandon(): void {
    for (const resolve of this.#waiting.values()) {
      resolve({ outcome: 'unknown', detail: 'the host stopped before the outcome was recorded' });
    }
    this.#waiting.clear();
  }

  /** Puts the latest open bounce in the place of `{{unsent}}`. */
  #expand(text: string): Words {
    const { drafting } = this.runner;
    const draft = drafting.latestBounce();
    if (!draft)
      return {
        text,
        objection: `${UNSENT} stands for nothing, as no bounced draft is open`,
        hollow: text === UNSENT ? 'all' : 'part',
      };
    return {
      text: text.replaceAll(UNSENT, () => draft.text),
      draft: { id: draft.id, whole: text === UNSENT },
      objection: drafting.isInFlight(draft.id) ? `draft ${draft.id} is being sent already` : undefined,
    };
  }
}
