import type { StoredQuestion } from '../../machines/live-questions.ts';
import { fitItems, roomForItems } from '../../prompt/budget.ts';
import {
  closedNotice,
  GO_ON,
  LOOP_WARNINGS,
  rewindNotice,
  unreadNotice,
  waitingNotice,
  WOKEN_BY,
} from '../../prompt/notices.ts';
import { sameChannel, type Conversation, type Unroutable } from '../../protocol/conversation.ts';
import type { EffectOf, TurnView } from '../../protocol/effects.ts';
import { textPart } from '../../protocol/messages.ts';
import { union } from '../../protocol/person.ts';
import type { Item, Notice } from '../../protocol/records.ts';
import type { WakeCause } from '../../protocol/snapshot.ts';
import type { Askers } from './askers.ts';
import type { Briefing } from './briefing.ts';
import type { ContextSize } from './context-size.ts';
import type { History } from './history.ts';
import { arrivalsOf, type Inbox } from './inbox.ts';
import type { Mail, Occasion, Sender, Unread } from './mail.ts';
import type { Peers } from './peers.ts';
import { repeatsOf } from './repeats.ts';
import type { SendGuard } from './send-guard.ts';
import type { Spending } from './spending.ts';

/** Room for the notices that a request may add. */
const NOTICE_TOKENS = 150;

interface Ports {
  sender: Sender;
  inbox: Inbox;
  history: History;
  briefing: Briefing;
  size: ContextSize;
  spending: Pick<Spending, 'reached' | 'countTurn'>;
  /** What a new fork must be told of where it is, if anything. */
  background(): Notice | Promise<Notice> | undefined;
  noRoute(conversation: Conversation): Unroutable | undefined;
  /** Resolves when a deferred item has its content, or is gone. */
  render(item: Item): Promise<void>;
  newTurnId(): string;
  now(): number;
  timeNotice(at: number): string;
  guard: Pick<SendGuard, 'shown'>;
  peers: Pick<Peers, 'turnStarted' | 'shown'>;
  askers: Pick<Askers, 'turnStarted' | 'shown'>;
  /** If not, the agent is in line for its model, and is called when it may. */
  mayStart(): boolean;
  toolExists: (name: string) => boolean;
  canOpenChannels(): boolean;
  /** An ephemeral run has no route to be told of. */
  hasRoutes: boolean;
}

/** Puts each request together: what is new goes into the history, within the budget. */
export class Prompting {
  constructor(private readonly ports: Ports) {}

  /** Answers `start-turn` and `prepare`, once the deferred batches that the request would show are rendered. */
  prepare(turn: TurnView | undefined): void {
    const { sender, inbox, history } = this.ports;
    if (!turn && !this.ports.mayStart()) return;
    const background = history.record.head === 0 ? this.ports.background() : undefined;
    const answer = (notice?: Notice) =>
      sender.answer((request) =>
        request.type === 'prepare' ? this.#boundary(turn?.rounds ?? 0) : this.#start(request, notice),
      );
    if (!(background instanceof Promise) && (inbox.record.deferred.length === 0 || turn?.silent))
      return answer(background);
    // A render may change other agents' inboxes, so it does not begin inside this step.
    sender.compose(() => {
      const renders = inbox.record.deferred.map((item) => this.ports.render(inbox.get(item)));
      void Promise.allSettled(renders).then(async () =>
        answer(await Promise.resolve(background).catch(() => undefined)),
      );
      return undefined;
    });
  }

  turnStarted(causes: WakeCause[], { mail: { event } }: Occasion): void {
    const { spending, briefing, peers, askers } = this.ports;
    if (event.type === 'turn-start' && causes.includes('message')) spending.countTurn(event.people ?? []);
    for (const cause of causes) if (cause !== 'message') briefing.add({ tag: 'wake', text: WOKEN_BY[cause] });
    peers.turnStarted(causes);
    askers.turnStarted(causes);
  }

  show({ items: showsItems, opens, warning }: EffectOf<'show'>, { mail, turn, seq, questions }: Occasion): void {
    const { inbox, briefing, history, sender, guard, peers, askers, hasRoutes } = this.ports;
    const startsTurn = mail.event.type === 'turn-start';
    const { unread, fitted } = (showsItems && mail.preview) || {};
    const skipped = (unread?.skipped ?? 0) + (fitted?.leftOut ?? 0);
    const before = [
      ...(startsTurn ? [this.ports.timeNotice(this.ports.now())] : []),
      ...briefing.take(startsTurn, turn!),
      ...(startsTurn && !turn!.silent ? stillWaiting(questions(), unread) : []),
      ...(warning ? [LOOP_WARNINGS[warning]] : []),
      ...(skipped ? [unreadNotice(skipped)] : []),
    ];
    const after = [...this.#invitations(unread?.items ?? []), ...(hasRoutes ? briefing.routing(turn!) : [])];
    const parts = [...before.map(textPart), ...(fitted?.parts ?? []), ...after.map(textPart)];
    // A request must begin and end with the host's side.
    if (parts.length === 0 && (history.messages.at(-1)?.role ?? 'assistant') === 'assistant')
      parts.push(textPart(GO_ON));
    if (parts.length > 0) history.append({ role: 'user', parts, opens }, seq);

    const waking = unread?.items.filter(({ facts }) => unread.waking.has(facts.item)) ?? [];
    guard.shown(turn!, waking, startsTurn);
    peers.shown(waking, turn!.people, startsTurn);
    askers.shown(waking);
    const items = (unread ? inbox.take(unread) : []).map((facts) => ({ ...facts, revision: true as const }));
    if (items.length > 0) sender.send({ event: { type: 'admitted', items } });
  }

  /** Hides the newest exchange, and tells the model what it had sent during it, so that it does not send that again. */
  rewind(): void {
    const { history, briefing } = this.ports;
    briefing.add(rewindNotice(history.rewind()));
    briefing.forgetRoute();
  }

  #start({ conversations, bounces }: EffectOf<'start-turn'>, background: Notice | undefined): Mail | undefined {
    const { briefing, inbox, sender } = this.ports;
    if (bounces && !bounces.some((segment) => briefing.isInOpenDraft(segment))) {
      sender.send({ event: { type: 'bounces-settled' } });
      return void this.prepare(undefined);
    }
    const { arrivals, preview, ...showing } = this.#peek();
    // The batches that were rendered came to nothing, and newer ones are waiting.
    if (showing.through === 0 && inbox.record.deferred.length > 0) return void this.prepare(undefined);
    const reached = this.ports.spending.reached(showing.people);
    if (reached) return { event: { type: 'limit-reached', ...reached } };
    const unroutable = conversations.flatMap((conversation) => {
      const why = this.ports.noRoute(conversation);
      return why ? [{ conversation, why }] : [];
    });
    const turnId = this.ports.newTurnId();
    return {
      event: { type: 'turn-start', turnId, unroutable, ...showing },
      preview,
      notices: background && [background],
    };
  }

  #boundary(rounds: number): Mail {
    const reached = this.ports.spending.reached();
    if (reached) return { event: { type: 'limit-reached', ...reached } };
    const { preview, ...showing } = this.#peek();
    const repeats = rounds > 2 ? repeatsOf(this.ports.history.messages, rounds, this.ports.toolExists) : 0;
    return { event: { type: 'boundary', repeats: repeats > 1 ? repeats : undefined, ...showing }, preview };
  }

  #peek() {
    const { inbox, history, size } = this.ports;
    const unread = inbox.peek(roomForItems(size.budget));
    const fitted = fitItems(unread.items, size.budget, this.ports.now());
    const arrivals = arrivalsOf(unread);
    const { waking, left } = unread;
    const people = union(
      unread.items.flatMap(({ facts: { person, people, addressed, item } }) =>
        addressed || waking.has(item) ? (person ?? people ?? []) : [],
      ),
    );
    return {
      people: people.length > 0 ? people : undefined,
      preview: { unread, fitted },
      arrivals,
      through: unread.through,
      left: left.length > 0 ? left : undefined,
      overBudget: size.wouldOverflow(fitted.tokens + NOTICE_TOKENS) && size.oldRounds() !== undefined,
      afterResults: history.endsWithResults || undefined,
      only: unread.skipped + fitted.leftOut > 0 ? fitted.parts.map(({ item }) => item) : undefined,
    };
  }

  #invitations(items: Item[]): string[] {
    const closed = items.flatMap(({ closed, source }) => (closed && source.conversation ? [source.conversation] : []));
    return closed
      .filter((place, index) => closed.findIndex((other) => sameChannel(other, place)) === index)
      .map((place) => closedNotice(place, this.ports.canOpenChannels()));
  }
}

/** Those who were shown to the model in an earlier turn, and are not shown again now. */
function stillWaiting(questions: StoredQuestion[], unread: Unread | undefined): string[] {
  const earlier = questions.filter(({ state, read }) => state === 'read' && !unread?.waking.has(read.at(-1)!.item));
  return earlier.length > 0 ? [waitingNotice(earlier)] : [];
}
