import { UNSENT } from '../../machines/live-drafts.ts';
import { lateReceiptNotice, sentence } from '../../prompt/notices.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { EffectOf, Outcome } from '../../protocol/effects.ts';
import type { AgentEvent, DraftFacts, Job } from '../../protocol/events.ts';
import type { Draft, Receipt } from '../../protocol/operator.ts';
import type { Notice } from '../../protocol/records.ts';
import type { Drafts } from '../../store/tables/drafts.ts';
import type { DraftActions, ResendRequest } from '../tools/call-site.ts';
import type { Exit, Occasion, Sender } from './mail.ts';
import type { Segments } from './segments.ts';

interface Ports {
  agent: string;
  table: Drafts;
  segments: Segments;
  sender: Sender;
  exit: Exit;
  tell(notice: Notice): void;
  relabel(place: Conversation): Conversation;
  publish(text: string, job: Omit<Job, 'segment' | 'streamId'>): Promise<Receipt>;
  nextId(): string;
  now(): number;
}

/** One agent's drafts in the store. It writes what their charts decide, and brings them what is asked of a draft. */
export class AgentDrafts implements DraftActions {
  constructor(private readonly ports: Ports) {}

  get(id: string): Draft | undefined {
    const { table, agent, exit } = this.ports;
    const draft = exit.isGone ? undefined : table.get(id);
    return draft?.agent === agent ? draft : undefined;
  }

  async page(offset: number, limit: number): Promise<{ drafts: Draft[]; open: number }> {
    const { table, agent } = this.ports;
    return { drafts: await table.list({ agent, limit, offset }, true), open: table.countOpen(agent, true) };
  }

  expand({ segment, draftId }: EffectOf<'expand'>): void {
    const { segments } = this.ports;
    segments.set(
      segment,
      segments.get(segment)!.replaceAll(UNSENT, () => this.get(draftId)!.text),
    );
  }

  changed(
    { type, reason, place, detail, messageId, ...facts }: EffectOf<'draft'>,
    { mail: { event } }: Occasion,
  ): void {
    const { agent, table, segments, exit } = this.ports;
    const { id } = facts;
    const now = this.ports.now();
    const old = reason ? { agent, text: segments.get(id)!, reason, createdAt: now } : this.get(id);
    // A closed draft may have expired while a newer one still includes it.
    if (!old) return;
    const draft: Draft = { ...old, ...facts, updatedAt: now };
    if (place) draft.place = this.ports.relabel(place);
    if (detail !== undefined || facts.state === 'delivered') Object.assign(draft, { detail, messageId });
    table.save(draft);
    if (reason) exit.trace({ type: 'prose:drafts-held', draftIds: [id], reason });
    if (event.type === 'receipt-late' && event.about?.draftId === id) this.ports.tell(lateReceiptNotice(draft));
  }

  /** A new draft has its job's files too. */
  settled({ job: { segment, files }, draftId }: EffectOf<'settled'>): void {
    const draft = files && draftId === segment ? this.get(draftId) : undefined;
    if (draft) this.ports.table.save({ ...draft, files });
  }

  dismiss(draftId: string): string | undefined {
    const objection = this.#ask({ type: 'dismiss-requested', draftId, known: this.#factsOf(draftId) });
    return objection && sentence(objection);
  }

  /** The receipt of an attempt that had been given up as unknown. */
  lateReceipt({ segment, place, carries }: Job, receipt: Outcome): void {
    const { outcome } = receipt;
    const draftId = (carries?.whole && carries.draftId) || segment;
    this.ports.sender.compose(() => {
      const known = this.#factsOf(draftId);
      if (outcome === 'unknown' || known.length === 0) return undefined;
      const details =
        receipt.outcome === 'delivered'
          ? { messageId: receipt.messageId }
          : { messageId: null, detail: receipt.detail };
      return { event: { type: 'receipt-late', segment, outcome, about: { draftId, known, place, ...details } } };
    });
  }

  async resend(drafts: Draft[], request: ResendRequest): Promise<{ problem: string } | { receipts: Receipt[] }> {
    const { confirmDuplicate, turnId, signal } = request;
    const claim = `r${this.ports.nextId()}`;
    const unsent = drafts.filter(({ state }) => state !== 'delivered');
    const draftIds = unsent.map(({ id }) => id);
    const known = draftIds.flatMap((id) => this.#factsOf(id));
    const objection = this.#ask({ type: 'resend-requested', claim, draftIds, confirmDuplicate, known });
    if (objection) return { problem: `Nothing was sent: ${objection}.` };

    try {
      const places = new Map<string, Conversation>();
      for (const draft of unsent) {
        const resolved = request.place(draft);
        if ('problem' in resolved) return resolved;
        places.set(draft.id, resolved.place);
      }
      const receipts: Receipt[] = [];
      for (const { id, text, files } of drafts) {
        if (signal?.aborted || this.ports.exit.isGone) break;
        const carries = { draftId: id, whole: true, ...(confirmDuplicate && { confirmDuplicate }) };
        const call = receipts.length === 0 ? request.call : undefined;
        const tried =
          this.#receiptOf(id) ??
          (await this.ports.publish(text, { place: places.get(id)!, source: 'resend', turnId, call, carries, files }));
        // A late receipt may have delivered it while it was queued.
        receipts.push((tried.outcome === 'failed' && !tried.parts && this.#receiptOf(id)) || tried);
        if (receipts.at(-1)!.outcome !== 'delivered') break;
      }
      return { receipts };
    } finally {
      this.ports.sender.send({ event: { type: 'resend-ended', claim } });
    }
  }

  /** Returns the charts' objection. It is never called during a step, so they answer before it returns. */
  #ask(event: AgentEvent): string | undefined {
    let objection: string | undefined;
    const objected = (detail: string) => (objection = detail);
    this.ports.sender.send({ event, objected, lost: () => objected('the agent has stopped') });
    return objection;
  }

  #receiptOf(id: string): Receipt | undefined {
    const { state, place, messageId = null } = this.get(id) ?? {};
    return state === 'delivered' ? { outcome: 'delivered', messageId, place: place! } : undefined;
  }

  /** A draft, and those whose text it includes. */
  #factsOf(draftId: string | undefined): DraftFacts[] {
    const draft = draftId === undefined ? undefined : this.get(draftId);
    if (!draft) return [];
    const { id, state, doubts, includes } = draft;
    return [{ id, state, doubts, includes }, ...this.#factsOf(includes)];
  }
}
