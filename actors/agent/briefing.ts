import { inline, sameConversation } from '../../protocol/conversation.ts';
import type { Route } from '../../protocol/effects.ts';
import type { BriefingRecord, Notice, ReceiptLine } from '../../protocol/records.ts';
import type { Fate } from '../../protocol/snapshot.ts';
import { isOpen } from '../../store/drafts.ts';
import { bounceAdvice, draftState, receiptNotice } from '../../prompt/notices.ts';
import { NO_ROUTE_IN_EXPLICIT_MODE, routeNotice } from '../../prompt/route-notice.ts';
import type { Runner } from './agent.ts';

const MAX_NOTICES = 100;

const isOnItsWay = ({ fate, delivered, draftId }: ReceiptLine) => fate.kind === 'post' && !delivered && !draftId;

const isSamePlace = (a: Fate, b: Fate) =>
  a.kind === 'post' && b.kind === 'post' && sameConversation(a.place, b.place) && a.place.label === b.place.label;

/** What the host has to tell the model at its next request. Drafts are described as they stand then. */
export class Briefing {
  constructor(
    private readonly runner: Runner,
    readonly record: BriefingRecord,
  ) {}

  /** `text` may span lines only where the later ones are quoted. */
  add(tag: string, text: string, more?: Omit<Notice, 'tag' | 'text'>): void {
    const { notices } = this.record;
    if (notices.some((notice) => notice.text === text && !more?.forTurn)) return;
    if (notices.push({ tag, text, ...more }) > MAX_NOTICES) {
      notices.splice(0, 2, {
        tag: 'notices',
        text: `More than ${MAX_NOTICES} notices were waiting, and the oldest were dropped.`,
      });
    }
  }

  note(line: ReceiptLine): void {
    const { receipt } = this.record;
    const at = receipt.findIndex(({ segment }) => segment === line.segment);
    receipt[at < 0 ? receipt.length : at] = line;
    if (line.delivered) this.#foldDelivered(line.fate);
  }

  strike(segment: string): void {
    this.record.receipt = this.record.receipt.filter((line) => line.segment !== segment);
  }

  /** The draft that holds a segment of this turn or the last. */
  draftOf(segment: string): string {
    return this.record.receipt.find((line) => line.segment === segment)?.draftId ?? segment;
  }

  /** The model can no longer see the last `[routing]` notice. */
  forgetRoute(): void {
    this.record.announced = null;
  }

  /** The notices that come before the new items. */
  take(turnStart: boolean): string[] {
    const { record } = this;
    const { drafts } = this.runner.world;
    const due = record.notices.filter(({ forTurn }) => turnStart || !forTurn);
    record.notices = record.notices.filter((notice) => !due.includes(notice));
    const lines = due
      .filter(({ draftId }) => !draftId || isOpen(drafts.get(draftId)))
      .map((notice) => this.#word(notice));

    if (turnStart && record.receipt.length > 0) {
      lines.unshift(`[delivered] ${receiptNotice(record.receipt, (id) => drafts.get(id))}`);
      record.receipt = record.receipt.filter(isOnItsWay);
    }
    const untold = record.receipt.filter(({ draftId, told }) => draftId && !told);
    const fresh = untold.flatMap(({ draftId }) => drafts.get(draftId!) ?? []).filter(isOpen);
    for (const line of untold) line.told = true;
    if (fresh.length > 0) {
      const listed = fresh.map((draft) => `${draftState(draft)}: ${JSON.stringify(inline(draft.text, 60))}`).join('; ');
      const advice = this.runner.toolbox.allows('drafts')
        ? ' If it should be said, resend it with the drafts tool, and name its destination.'
        : '';
      lines.push(`[drafts] Your text was kept as ${listed}.${advice}`);
    }
    return lines;
  }

  /** The `[routing]` notice, if the route is not the one last announced. */
  routing(route: Route): string[] {
    const { runner, record } = this;
    const plain = routeNotice(route, runner, null);
    // The system prompt says that already.
    const goesWithoutSaying = plain === NO_ROUTE_IN_EXPLICIT_MODE && record.announced === null;
    if (plain === record.announced || goesWithoutSaying || runner.kind === 'ephemeral') return [];
    const { pin } = runner.charts.turn!;
    const text = pin ? routeNotice(route, runner, pin) : plain;
    if (text === record.announced) return [];
    record.announced = text;
    return [`[routing] ${text}`];
  }

  /** One line for each place keeps the record of a long turn small. */
  #foldDelivered(fate: Fate): void {
    const [first, second] = this.record.receipt.filter((line) => line.delivered && isSamePlace(line.fate, fate));
    if (!first || !second) return;
    first.times = (first.times ?? 1) + (second.times ?? 1);
    this.strike(second.segment);
  }

  #word({ tag, text, bounce, draftId }: Notice): string {
    if (!bounce) return `[${tag}] ${text}`;
    const { charts, drafting } = this.runner;
    const marker = charts.settings.proseRouting === 'explicit' ? '>>' : '>>>';
    return `[${tag}] ${text} ${bounceAdvice(marker, drafting.latestBounce()?.id === draftId)}`;
  }
}
