import { conversationKey, sameChannel, type Conversation } from '../../protocol/conversation.ts';
import type { TurnView } from '../../protocol/effects.ts';
import type { Item } from '../../protocol/records.ts';
import type { LoopBrake } from '../servers/loop-brake.ts';

export const REPEATED = 'you have already sent these very words there in this turn';
export const BRAKED =
  'only bots have been speaking there for a long time, so nothing more goes there until a person does';

/** Stops what a looping turn would send: the same words again, or one more answer to a bot. */
export class SendGuard {
  #turn: Pick<TurnView, 'id' | 'people'> | undefined;
  /** What this turn has sent or may have, since a person last addressed it. */
  readonly #sent = new Set<string>();

  constructor(private readonly brake: LoopBrake) {}

  /** `waking` are the items that woke the agent, of those that a request shows. */
  shown({ id, people }: TurnView, waking: Item[], startsTurn: boolean): void {
    const facts = waking.map(({ facts }) => facts);
    if (id !== this.#turn?.id || facts.some(({ addressed, sender }) => addressed && sender === 'person'))
      this.#sent.clear();
    this.#turn = { id, people };
    if (!startsTurn) return;
    // A note is no person's, but to act on one is not to answer a bot.
    const places = facts.flatMap(({ sender, note, conversation }) => (sender === 'bot' && !note && conversation) || []);
    for (const place of places)
      if (places.find((other) => sameChannel(other, place)) === place) this.brake.countTurn(place);
  }

  /** Notes a send, and returns whether it is the first with these words. `where` is a place, or a server's tool. */
  isNew(where: Conversation | string, words: string): boolean {
    const { size } = this.#sent;
    return this.#sent.add(keyOf(where, words)).size > size;
  }

  /** It surely did not go, so it may be tried again. */
  failed(where: Conversation | string, words: string): void {
    this.#sent.delete(keyOf(where, words));
  }

  isBraked(place: Conversation, turnId: string | null): boolean {
    return turnId === this.#turn?.id && !this.brake.allowsSend(place, this.#turn.people);
  }
}

const keyOf = (where: Conversation | string, words: string) =>
  `${typeof where === 'string' ? where : conversationKey(where)} ${words.trim()}`;
