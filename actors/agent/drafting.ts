import type { Resolved } from '../../machines/rules/targets.ts';
import { describeConversation, inline, type Conversation } from '../../protocol/conversation.ts';
import type { Outcome } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { Draft, Receipt } from '../../protocol/operator.ts';
import type { Words } from '../../protocol/records.ts';
import type { DraftReason } from '../../protocol/snapshot.ts';
import { isOpen } from '../../store/drafts.ts';
import type { Runner } from './agent.ts';

const MAX_BOUNCES = 20;

type Attempt = Exclude<Outcome, { outcome: 'delivered' }> & { place: Conversation };

export interface ResendRequest {
  /** Asked only if there is something to send. */
  place(draft: Draft): Resolved;
  confirmDuplicate: boolean;
  turnId: string | null;
  signal?: AbortSignal;
}

/** One agent's drafts: how they are made, settled and sent again. None is ever sent unasked. */
export class Drafting {
  /** Drafts in a batch that is being resent. */
  readonly #claimed = new Set<string>();

  constructor(
    private readonly runner: Runner,
    public bounces: string[],
  ) {}

  get(id: string): Draft | undefined {
    const draft = this.runner.world.drafts.get(id);
    return draft?.agent === this.runner.id ? draft : undefined;
  }

  isOpen(id: string): boolean {
    return isOpen(this.get(id));
  }

  /** It, or a draft that shares its words, is claimed or queued. */
  isInFlight(id: string): boolean {
    const queued = this.runner.speech.words.all.flatMap(({ draft, objection }) =>
      draft && !objection ? [draft.id] : [],
    );
    const own = this.#withIncluded(id).map((draft) => draft.id);
    return [...this.#claimed, ...queued].some((other) =>
      this.#withIncluded(other).some((draft) => own.includes(draft.id)),
    );
  }

  latestBounce(): Draft | undefined {
    this.bounces = this.bounces.filter((id) => this.isOpen(id));
    return this.bounces.length > 0 ? this.get(this.bounces.at(-1)!) : undefined;
  }

  /** Keeps words that did not go. Words that are all one draft make no second one. */
  hold(
    segment: string,
    { text, draft: link, hollow }: Words,
    reason: DraftReason,
    attempt?: Attempt,
  ): Draft | undefined {
    const { runner } = this;
    if (hollow === 'all') return undefined;
    const doubt = Number(attempt?.outcome === 'unknown');
    if (link && attempt) {
      // While it is in doubt, its place is where it may have been posted.
      const tried = (draft: Draft) =>
        doubt || draft.doubts === 0 ? { place: attempt.place, detail: attempt.detail } : {};
      for (const draft of this.#withIncluded(link.id).filter(isOpen))
        this.#save({ ...draft, ...tried(draft), doubts: draft.doubts + doubt });
    }
    const carried = link && this.get(link.id);
    if (carried && link.whole) return carried;

    const now = runner.world.clock.now();
    const draft = this.#save({
      id: segment,
      agent: runner.id,
      text,
      reason,
      state: 'held',
      createdAt: now,
      updatedAt: now,
      doubts: carried ? carried.doubts : doubt,
      place: attempt?.place,
      detail: attempt?.detail,
      includes: carried?.id,
    });
    if (reason === 'bounced' && !hollow) this.bounces = [...this.bounces, segment].slice(-MAX_BOUNCES);
    runner.trace({ type: 'prose:drafts-held', draftIds: [segment], reason });
    return draft;
  }

  deliver(id: string, place: Conversation, messageId: string | null): void {
    for (const draft of this.#withIncluded(id)) {
      if (draft.state !== 'delivered')
        this.#save({ ...draft, state: 'delivered', place, messageId: messageId ?? undefined, detail: undefined });
    }
  }

  /** Returns why it cannot be done, if it can't. */
  dismiss(id: string): string | undefined {
    const draft = this.get(id);
    if (draft?.state === 'delivered') return `Draft ${id} has been delivered already.`;
    if (this.isInFlight(id)) return `Draft ${id} is being sent, and cannot be dismissed now.`;
    if (draft) this.#save({ ...draft, state: 'dismissed' });
    return undefined;
  }

  /** The receipt of an attempt that had been given up as unknown. `id` is the draft that took its words. */
  settleLate(id: string, { segment, place }: Job, outcome: Outcome): void {
    const draft = this.get(id);
    if (!draft || draft.doubts === 0 || outcome.outcome === 'unknown') return;
    const { briefing } = this.runner;
    if (outcome.outcome === 'delivered') {
      this.deliver(id, place, outcome.messageId);
      briefing.add(
        'drafts',
        `A late receipt shows that draft ${id} was posted to ${describeConversation(place)}. Do not resend it.`,
      );
    } else {
      for (const doubted of this.#withIncluded(id).filter(isOpen))
        this.#save({ ...doubted, doubts: Math.max(doubted.doubts - 1, 0), detail: outcome.detail });
      briefing.add('drafts', `A late receipt shows that an attempt to post draft ${id} failed.`, { draftId: id });
    }
    this.runner.send({ type: 'receipt-late', segment, outcome: outcome.outcome });
  }

  /** Why a job must not leave, judged by the drafts as they stand just before it would. */
  objection({ source, place }: Job, { text, draft: link, objection }: Words): string | undefined {
    if (objection) return objection;
    if (link) return this.#whyNot(link.id, link.confirmDuplicate === true);
    const doubted = source === 'tool' && this.runner.world.drafts.doubted(this.runner.id, place, text);
    return doubted
      ? `the same text may have been posted there already, as draft ${doubted}. Resend that with confirmDuplicate, or dismiss it`
      : undefined;
  }

  /** Sends drafts in order, up to the first that is not delivered. A refusal sends none of them. */
  async resend(drafts: Draft[], request: ResendRequest): Promise<{ problem: string } | { receipts: Receipt[] }> {
    const { confirmDuplicate, turnId, signal } = request;
    const places = new Map<string, Conversation>();
    for (const draft of drafts.filter(({ state }) => state !== 'delivered')) {
      const whyNot = this.isInFlight(draft.id)
        ? `draft ${draft.id} is being sent already`
        : this.#whyNot(draft.id, confirmDuplicate);
      const resolved = whyNot ? { problem: `Nothing was sent: ${whyNot}.` } : request.place(draft);
      if ('problem' in resolved) return resolved;
      places.set(draft.id, resolved.place);
    }

    const receipts: Receipt[] = [];
    for (const id of places.keys()) this.#claimed.add(id);
    try {
      for (const { id, text } of drafts) {
        if (signal?.aborted || this.runner.disposed) break;
        const words: Words = { text, draft: { id, whole: true, ...(confirmDuplicate && { confirmDuplicate }) } };
        const tried =
          this.#receiptOf(id) ??
          (await this.runner.speech.publish(words, { place: places.get(id)!, source: 'resend', turnId }));
        // A late receipt may have delivered it while it was queued.
        const receipt = (tried.outcome === 'failed' && this.#receiptOf(id)) || tried;
        receipts.push(receipt);
        if (receipt.outcome !== 'delivered') break;
      }
    } finally {
      for (const id of places.keys()) this.#claimed.delete(id);
    }
    return { receipts };
  }

  #receiptOf(id: string): Receipt | undefined {
    const { state, place, messageId = null } = (!this.runner.disposed && this.get(id)) || {};
    return state === 'delivered' ? { outcome: 'delivered', messageId, place: place! } : undefined;
  }

  #whyNot(id: string, confirmDuplicate: boolean): string | undefined {
    const [draft, ...included] = this.#withIncluded(id);
    if (!draft || !isOpen(draft)) return `draft ${inline(id)} has been ${draft?.state ?? 'removed'}`;
    const posted = [draft, ...included].find(({ state }) => state === 'unconfirmed' || state === 'delivered');
    if (!posted || confirmDuplicate) return undefined;
    const subject = posted === draft ? `draft ${id}` : `draft ${posted.id}, which is part of draft ${id},`;
    return `${subject} may have been posted already, so resending it needs confirmDuplicate`;
  }

  #withIncluded(id: string | undefined): Draft[] {
    const draft = id === undefined ? undefined : this.get(id);
    return draft ? [draft, ...this.#withIncluded(draft.includes)] : [];
  }

  #save(change: Draft): Draft {
    const state = !isOpen(change) ? change.state : change.doubts > 0 ? 'unconfirmed' : 'held';
    const draft = { ...change, state, updatedAt: this.runner.world.clock.now() } satisfies Draft;
    this.runner.world.drafts.save(draft);
    return draft;
  }
}
