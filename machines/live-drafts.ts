import type { Effect, EffectOf } from '../protocol/effects.ts';
import { isOpen, type Carried, type DraftFacts, type EventOf, type Job } from '../protocol/events.ts';
import type { DraftReason, LiveDraft } from '../protocol/snapshot.ts';
import { draftChart, openState, type DraftEvent, type Miss } from './draft.ts';
import { RunningChart, type Watchers } from './run-chart.ts';

const MAX_BOUNCES = 20;

export const UNSENT = '{{unsent}}';

const objection = (detail: string): Effect[] => [{ type: 'objection', detail }];

/** Why a segment must not be posted, whatever becomes of the draft that it carries. */
export function flawOf(carries: Carried | undefined): string | undefined {
  if (carries?.draftId === null) return `${UNSENT} stands for nothing, as no bounced draft is open`;
  return carries?.busy && `draft ${carries.draftId} is being sent already`;
}

/**
 * Takes each event to the charts of the drafts that it concerns: one draft, and those whose text it includes. Drafts are
 * without number, so only those on their way and the newest bounces stay here. An event brings any other with it.
 */
export class LiveDrafts {
  /** The state of each draft that the present step has moved. */
  readonly moved = new Map<string, string>();
  /** Oldest first. */
  readonly #drafts: Map<string, LiveDraft>;

  constructor(
    drafts: LiveDraft[],
    private readonly watchers: Watchers,
  ) {
    this.#drafts = new Map(drafts.map((draft) => [draft.id, draft]));
  }

  get all(): LiveDraft[] {
    return [...this.#drafts.values()];
  }

  get latestBounce(): string | undefined {
    return this.all.findLast((draft) => draft.bounce && isOpen(draft))?.id;
  }

  /** Lets go of the drafts that no later step can need without being told of them. */
  prune(): void {
    if (this.#drafts.size === 0) return;
    const bounces = this.all.filter((draft) => draft.bounce && isOpen(draft)).slice(-MAX_BOUNCES);
    const roots = [...bounces, ...this.all.filter(({ claims }) => claims.length > 0)];
    const needed = new Set(roots.flatMap(({ id }) => this.#withIncluded(id)));
    for (const draft of this.all) {
      if (!needed.has(draft)) this.#drafts.delete(draft.id);
      else if (draft.bounce && !bounces.includes(draft)) this.#drafts.set(draft.id, { ...draft, bounce: false });
    }
  }

  /** Gives `{{unsent}}` its meaning, and makes the draft that a fate calls for. The fate itself comes last. */
  decided({ unsent, ...decided }: EffectOf<'fate'>): [...Effect[], EffectOf<'fate'>] {
    const { segment, fate, via } = decided;
    const isTargeted = via !== 'route' || (fate.kind === 'draft' && fate.reason === 'bounced');
    const carries = unsent && isTargeted ? this.#carry(unsent === 'all') : undefined;
    const draftId = carries?.draftId;
    const effects: Effect[] = draftId ? [{ type: 'expand', segment, draftId }] : [];
    const effect = carries ? { ...decided, carries } : decided;

    if (fate.kind === 'draft') return this.#keep(effects, effect, segment, carries, fate.reason);
    if (fate.kind === 'post' && fate.place.kind !== 'surface') this.claim(segment, carries);
    if (draftId && via === 'envelope' && fate.kind === 'private' && fate.cause === 'envelope')
      effects.push(...this.#dismiss(draftId));
    return [...effects, effect];
  }

  claim(by: string, carries: Carried | undefined): void {
    if (carries?.draftId && !carries.busy) this.#tellAll(carries.draftId, { type: 'claim', by });
  }

  /** Why a job must not leave, judged just before it would. */
  check({ carries }: Job): string | undefined {
    return flawOf(carries) ?? this.#check(carries!.draftId!, carries!.confirmDuplicate === true);
  }

  /** Moves the drafts that a settled publish carried, and keeps text that did not go. The outcome itself comes last. */
  settled(settled: EffectOf<'settled'>): Effect[] {
    const { segment, place, source, carries, parts, promised } = settled.job;
    const carried = carries?.draftId;
    this.unclaim((by) => by === segment);
    if (settled.outcome === 'delivered')
      return [...this.#tellAll(carried, { type: 'posted', place, messageId: settled.messageId }), settled];
    // The tool's result tells the model, which still has the text.
    if (source === 'tool' && settled.outcome === 'failed' && !parts && !promised) return [settled];
    const miss = { outcome: settled.outcome, detail: settled.detail, place };
    return this.#keep(this.#tellAll(carried, { type: 'missed', ...miss }), settled, segment, carries, 'bounced', miss);
  }

  /** A draft is closed by its first part, so that no resend repeats that. What then fails becomes a new draft. */
  partPosted(posted: EffectOf<'part-posted'>): Effect[] {
    const { segment, place, carries } = posted.job;
    this.unclaim((by) => by === segment);
    return [...this.#tellAll(carries?.draftId, { type: 'posted', place, messageId: posted.messageId }), posted];
  }

  unclaim(isOver: (claim: string) => boolean): void {
    for (const { id, claims } of this.#drafts.values())
      for (const by of claims.filter(isOver)) this.#tell(id, { type: 'unclaim', by });
  }

  resend({ claim, draftIds, confirmDuplicate, known }: EventOf<'resend-requested'>): Effect[] {
    this.#learn(known);
    for (const id of draftIds) {
      const detail = this.#isBusy(id) ? `draft ${id} is being sent already` : this.#check(id, confirmDuplicate);
      if (detail) return objection(detail);
    }
    return draftIds.flatMap((id) => this.#tellAll(id, { type: 'claim', by: claim }));
  }

  dismiss({ draftId, known }: EventOf<'dismiss-requested'>): Effect[] {
    this.#learn(known);
    return this.#dismiss(draftId);
  }

  lateReceipt({ outcome, about }: EventOf<'receipt-late'>): Effect[] {
    if (!about) return [];
    const { draftId, known, place, messageId, detail } = about;
    this.#learn(known);
    if (!this.#drafts.get(draftId)?.doubts) return [];
    const event: DraftEvent =
      outcome === 'delivered' ? { type: 'posted', place, messageId } : { type: 'doubt-disproved', detail };
    return this.#tellAll(draftId, event);
  }

  #carry(whole: boolean): Carried {
    const draftId = this.latestBounce ?? null;
    return { draftId, whole, ...(draftId && this.#isBusy(draftId) && { busy: true }) };
  }

  /** Text that is all one draft makes no second one. With other text it makes one, which inherits any doubt. */
  #keep<Last extends EffectOf<'fate' | 'settled'>>(
    effects: Effect[],
    last: Last,
    id: string,
    carries: Carried | undefined,
    reason: DraftReason,
    miss?: Miss,
  ): [...Effect[], Last] {
    if (carries?.whole) return [...effects, carries.draftId ? { ...last, draftId: carries.draftId } : last];
    const included = this.#drafts.get(carries?.draftId ?? '');
    const mayExist = 'job' in last && last.job.mayExist === true;
    const doubts = included?.doubts ?? Number(miss?.outcome === 'unknown') + Number(mayExist);
    const bounce = reason === 'bounced' && carries?.draftId !== null;
    this.#drafts.set(id, { id, state: openState({ doubts }), doubts, includes: included?.id, claims: [], bounce });
    return [...effects, ...this.#tell(id, { type: 'keep', reason, miss }), { ...last, draftId: id }];
  }

  #dismiss(id: string): Effect[] {
    return this.#isBusy(id) && this.#drafts.get(id)?.state !== 'delivered'
      ? objection(`draft ${id} is being sent, and cannot be dismissed now`)
      : this.#tell(id, { type: 'dismiss' });
  }

  #check(id: string, confirmDuplicate: boolean): string | undefined {
    if (!this.#drafts.has(id)) return `draft ${id} has been removed`;
    return this.#withIncluded(id)
      .flatMap((draft) =>
        this.#tell(draft.id, { type: 'check', confirmDuplicate, partOf: draft.id === id ? undefined : id }),
      )
      .find((effect) => effect.type === 'objection')?.detail;
  }

  /** It, or a draft that shares its text, is on its way. */
  #isBusy(id: string): boolean {
    return this.#withIncluded(id).some(({ claims }) => claims.length > 0);
  }

  #learn(known: DraftFacts[]): void {
    for (const facts of known)
      if (!this.#drafts.has(facts.id)) this.#drafts.set(facts.id, { ...facts, claims: [], bounce: false });
  }

  #withIncluded(id: string | null | undefined): LiveDraft[] {
    const draft = id ? this.#drafts.get(id) : undefined;
    return draft ? [draft, ...this.#withIncluded(draft.includes)] : [];
  }

  #tellAll(id: string | null | undefined, event: DraftEvent): Effect[] {
    return this.#withIncluded(id).flatMap((draft) => this.#tell(draft.id, event));
  }

  #tell(id: string, event: DraftEvent): Effect[] {
    const draft = this.#drafts.get(id);
    if (!draft) return [];
    const { state, ...context } = draft;
    const effects: Effect[] = [];
    const value = isOpen(draft) && context.claims.length > 0 ? 'onItsWay' : state;
    const collect = (out: unknown[]) => void effects.push(...(out as Effect[]));
    const chart = new RunningChart(draftChart, { context, value, collect }, this.watchers);
    chart.send(event);
    this.#drafts.set(id, {
      state: chart.value === 'onItsWay' ? openState(chart.context) : chart.value,
      ...chart.context,
    });
    this.moved.set(id, chart.value);
    return effects;
  }
}
