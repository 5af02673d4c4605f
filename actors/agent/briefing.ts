import { bounceAdvice, droppedNotices, newDraftsNotice, receiptNotices } from '../../prompt/notices.ts';
import { NO_ROUTE_IN_EXPLICIT_MODE, routeNotice, silencedNotice, type Speaker } from '../../prompt/route-notice.ts';
import { sameConversation } from '../../protocol/conversation.ts';
import type { TurnView } from '../../protocol/effects.ts';
import { isOpen } from '../../protocol/events.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { AgentRecord, Notice, ReceiptLine } from '../../protocol/records.ts';
import type { Fate } from '../../protocol/snapshot.ts';

const MAX_NOTICES = 100;
const OF_THE_LAST_TURN: readonly Notice['tag'][] = ['inference-failed', 'loop', 'truncated', 'turn', 'undo'];

const isOnItsWay = ({ fate, delivered, draftId }: ReceiptLine) => fate.kind === 'post' && !delivered && !draftId;

const isSamePlace = (a: Fate, b: Fate) =>
  a.kind === 'post' && b.kind === 'post' && sameConversation(a.place, b.place) && a.place.label === b.place.label;

/** What the host has to tell the model at its next request. Drafts are described as they stand then. */
export class Briefing {
  constructor(
    public record: AgentRecord['briefing'],
    private readonly draftOf: (id: string) => Draft | undefined,
    private readonly speaker: Speaker,
  ) {}

  /** A notice's text may span lines only where the later ones are quoted. */
  add(notice: Notice): void {
    if (!notice.forTurn && this.record.notices.some(({ text }) => text === notice.text)) return;
    const notices = [...this.record.notices, notice];
    if (notices.length > MAX_NOTICES) notices.splice(0, 2, droppedNotices(MAX_NOTICES));
    this.#set({ notices });
  }

  /** Sets a segment's line in the receipt. Delivered ones share a line for each place, which keeps the record small. */
  note(line: ReceiptLine): void {
    const receipt = [...this.record.receipt];
    const at = receipt.findIndex(({ segment }) => segment === line.segment);
    receipt[at < 0 ? receipt.length : at] = line;
    const [first, second] = line.delivered
      ? receipt.filter((each) => each.delivered && isSamePlace(each.fate, line.fate))
      : [];
    if (first && second)
      receipt[receipt.indexOf(first)] = { ...first, times: (first.times ?? 1) + (second.times ?? 1) };
    this.#set({ receipt: second ? receipt.filter((each) => each !== second) : receipt });
  }

  strike(segment: string): void {
    this.#set({ receipt: this.record.receipt.filter((line) => line.segment !== segment) });
  }

  /** Whether a segment of this turn or the last is in a draft that is still open. */
  isInOpenDraft(segment: string): boolean {
    return isOpen(this.draftOf(this.record.receipt.find((line) => line.segment === segment)?.draftId ?? segment));
  }

  /** The model can no longer see the last `[routing]` notice. */
  forgetRoute(): void {
    this.#set({ announced: null });
  }

  /** The history has moved away from the last turn. What there is to say of its drafts is still true. */
  leaveLastTurn(): void {
    const { notices, receipt } = this.record;
    this.record = {
      notices: notices.filter(({ tag }) => !OF_THE_LAST_TURN.includes(tag)),
      receipt: receipt.filter((line) => line.draftId !== undefined || isOnItsWay(line)),
      announced: null,
    };
  }

  /** The notices that come before the new items. */
  take(turnStart: boolean, { latestBounce }: TurnView): string[] {
    const { draftOf, speaker } = this;
    const { notices, receipt: whole } = this.record;
    const isDue = ({ forTurn }: Notice) => turnStart || !forTurn;
    const marker = speaker.proseRouting === 'explicit' ? '>>' : '>>>';
    const lines = notices
      .filter((notice) => isDue(notice) && (!notice.draftId || isOpen(draftOf(notice.draftId))))
      .map(
        ({ tag, text, bounce, draftId }) =>
          `[${tag}] ${text}${bounce ? ` ${bounceAdvice(marker, draftId === latestBounce, speaker.hasHome)}` : ''}`,
      );
    if (turnStart) lines.unshift(...receiptNotices(whole, draftOf));

    const receipt = turnStart ? whole.filter(isOnItsWay) : whole;
    const isUntold = ({ draftId, told }: ReceiptLine) => draftId !== undefined && !told;
    const fresh = receipt
      .filter(isUntold)
      .flatMap(({ draftId }) => draftOf(draftId!) ?? [])
      .filter(isOpen);
    if (fresh.length > 0) lines.push(newDraftsNotice(fresh, speaker.toolbox.allows('drafts'), speaker.hasHome));
    this.#set({
      notices: notices.filter((notice) => !isDue(notice)),
      receipt: receipt.map((line) => (isUntold(line) ? { ...line, told: true } : line)),
    });
    return lines;
  }

  /** The `[routing]` notice, if the route is not the one last announced. */
  routing({ route, pin, silenced }: TurnView): string[] {
    const { announced } = this.record;
    const silence = silenced ? silencedNotice(route, this.speaker) : undefined;
    const plain = silence ?? routeNotice(route, this.speaker, null);
    // The system prompt says that already.
    const goesWithoutSaying = plain === NO_ROUTE_IN_EXPLICIT_MODE && announced === null;
    const text = pin && !silence ? routeNotice(route, this.speaker, pin) : plain;
    if (plain === announced || text === announced || goesWithoutSaying) return [];
    this.#set({ announced: text });
    return [`[routing] ${text}`];
  }

  #set(change: Partial<AgentRecord['briefing']>): void {
    this.record = { ...this.record, ...change };
  }
}
