import { familyOf } from '../protocol/agent-id.ts';
import {
  describeConversation,
  inline,
  isPeerSurface,
  isSideSurface,
  type Conversation,
} from '../protocol/conversation.ts';
import { unlessRefused } from '../protocol/errors.ts';
import type { Source } from './source.ts';

/** For more forks than this, a store's list of conversations is quicker than a step of each. */
const FEW = 100;
const PAGE = 1000;

/** As `#billing`, or `#billing~THREAD`: the way that commands take a conversation. */
export function conversationLabel(place: Conversation): string {
  if (isSideSurface(place)) return 'a tuned-out channel';
  if (isPeerSurface(place)) return describeConversation(place);
  return inline(place.label || place.channelId) + (place.threadId === null ? '' : `~${inline(place.threadId)}`);
}

/** Names each fork after its conversation, as `ada/#billing`. Its id holds only the platform's id of that. */
export class AgentLabels {
  /** A fork's home never changes. */
  readonly #homes = new Map<string, Conversation | null>();

  constructor(private readonly source: Source) {}

  async of(agent: string): Promise<string> {
    if (this.#isUnknown(agent)) {
      // An agent's oldest step has a checkpoint. If its line is damaged, the id must do.
      const [first] = (await this.source.steps(agent, 0, 1).catch(unlessRefused)) ?? [];
      if (first) this.#homes.set(agent, first.checkpoint?.settings.home ?? null);
    }
    const home = this.#homes.get(agent);
    return home ? `${familyOf(agent)}/${conversationLabel(home)}` : agent;
  }

  async add<Row extends { agent: string }>(rows: Row[]): Promise<(Row & { label: string })[]> {
    const unknown = rows.map(({ agent }) => agent).filter((agent) => this.#isUnknown(agent));
    if (unknown.length > FEW) for (const family of new Set(unknown.map(familyOf))) await this.#learn(family);
    const labelled = [];
    for (const row of rows) labelled.push({ ...row, label: await this.of(row.agent) });
    return labelled;
  }

  #isUnknown(agent: string): boolean {
    return agent !== familyOf(agent) && !this.#homes.has(agent);
  }

  /** A store refuses to list an agent that is no longer configured. */
  async #learn(family: string, after?: string): Promise<void> {
    const page = (await this.source.conversations?.(family, { limit: PAGE, after }).catch(unlessRefused)) ?? [];
    for (const { agent, conversation } of page) this.#homes.set(agent, conversation);
    if (page.length === PAGE) await this.#learn(family, page.at(-1)!.agent);
  }
}
