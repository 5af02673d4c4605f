import type { Conversation } from '../../protocol/conversation.ts';
import type { GateVerdict } from '../../protocol/events.ts';
import type { Arrived } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { botRuns } from '../../store/tables/bot-runs.ts';

const MAX_ANSWERS = 8;

/** Keeps a configured agent and its forks from answering bots for ever. It counts for a whole channel, threads included. */
export class LoopBrake {
  constructor(
    private readonly store: Pick<Store, 'get' | 'put'>,
    private readonly family: string,
  ) {}

  /** The gate's verdict, unless this is a bot that has had enough answers. */
  heard({ facts, source }: Arrived, verdict: GateVerdict): GateVerdict {
    const { conversation, conversational, addressed, sender, person = '' } = facts;
    if (!conversation) return verdict;
    const key = this.#key(conversation);
    const run = this.store.get(key);
    if (run && conversational && sender === 'person') this.store.put(key, undefined);
    if (sender !== 'bot' || (verdict.behavior === 'store' && !addressed)) return verdict;
    const { answers = 0 } = run ?? {};
    this.store.put(key, { answers, unanswered: person, at: source.acceptedAt });
    return answers >= MAX_ANSWERS && verdict.behavior !== 'store' ? { behavior: 'store', rule: 'brake' } : verdict;
  }

  countTurn(place: Conversation): void {
    const run = this.store.get(this.#key(place));
    if (run) this.store.put(this.#key(place), { answers: run.answers + 1, at: run.at });
  }

  /** Counts a send, unless it must not go. Only a turn that is answering the bot is counted or stopped. */
  allowsSend(place: Conversation, people: readonly string[]): boolean {
    const run = this.store.get(this.#key(place));
    if (run?.unanswered === undefined || !people.includes(run.unanswered)) return true;
    if (run.answers < MAX_ANSWERS) this.countTurn(place);
    return run.answers < MAX_ANSWERS;
  }

  #key({ serverId, channelId }: Conversation) {
    return botRuns.key(this.family, serverId, channelId);
  }
}
