import { gate } from '../../../machines/rules/gate.ts';
import { conversationKey } from '../../../protocol/conversation.ts';
import type { GateVerdict, ItemFacts } from '../../../protocol/events.ts';
import { EXCERPT_CHARS } from '../../../protocol/journal.ts';
import type { Holder, Item } from '../../../protocol/records.ts';
import { keys } from '../../../store/keys.ts';
import type { Definition } from '../../agent/definition.ts';
import type { Runner } from '../../agent/agent.ts';
import type { World } from '../../world.ts';
import type { Arrived } from './read-inbound.ts';

/** The changes that one request makes to the agents' inboxes. Each agent hears of them all in one event. */
export class Intake {
  readonly #changes = new Map<Runner, { items: Item[]; removed: number[]; withdrawn: ItemFacts[] }>();

  constructor(private readonly world: World) {}

  /** Gates an item for each of these agents, and stores it with that agent or with its fork for the conversation. */
  offer(arrived: Arrived, listeners: readonly Definition[]): Holder[] {
    const { conversation, addressed } = arrived.facts;
    const gated = { serverId: arrived.source.serverId, conversation, addressed, tags: arrived.tags };
    const verdicts = listeners.map(({ settings }) => gate(settings.wake, gated));
    const hasForks = conversation !== null && listeners.some(({ settings }) => settings.forks);
    const homeKey = hasForks && conversation.kind !== 'surface' ? keys.home(conversationKey(conversation)) : undefined;
    const founder = listeners.find(({ settings }, index) => settings.forks && verdicts[index]!.behavior !== 'store');
    if (homeKey && founder) this.world.store.put(homeKey, founder.name);

    return listeners.map((definition, index) => {
      const runner = this.world.agents.hearing(definition, conversation);
      if (definition.settings.forks || !homeKey || !this.world.store.get(homeKey))
        return this.add(runner, arrived, verdicts[index]!);
      const overheard = { ...arrived, facts: { ...arrived.facts, conversational: false } };
      return this.add(runner, overheard, { behavior: 'store', rule: 'fork-home' });
    });
  }

  add(runner: Runner, arrived: Arrived, verdict: GateVerdict): Holder {
    const item = runner.inbox.add(arrived, verdict);
    this.#of(runner).items.push(item);
    return { agent: runner.id, item: item.facts.item, eventId: arrived.source.eventId };
  }

  /** A holder's item, if no model has seen it. */
  unread({ agent, item, eventId }: Holder): Item | undefined {
    const found = this.world.agents.find(agent)?.inbox.unread(item);
    return found?.source.eventId === eventId ? found : undefined;
  }

  withdraw(holder: Holder): void {
    const item = this.unread(holder);
    const runner = this.world.agents.find(holder.agent);
    if (!item || !runner) return;
    const change = this.#of(runner);
    const fresh = change.items.findIndex(({ facts }) => facts.item === holder.item);
    if (fresh >= 0) change.items.splice(fresh, 1);
    else change.removed.push(holder.item);
    if (runner.inbox.withdraw(holder.item, fresh < 0)) change.withdrawn.push(item.facts);
  }

  tellAgents(): void {
    for (const [runner, { items, removed, withdrawn }] of this.#changes) {
      const words: Record<string, string> = {};
      for (const { facts, author, content } of items) {
        const text = content
          .map((block) => (block.type === 'text' ? block.text.slice(0, EXCERPT_CHARS) : `[${block.type}]`))
          .join(' ');
        words[`item:${facts.item}`] = (author ? `${author}: ${text}` : text).slice(0, EXCERPT_CHARS);
      }
      runner.send(
        { type: 'admitted', items: items.map(({ facts }) => facts), ...(removed.length > 0 && { removed, withdrawn }) },
        words,
      );
    }
  }

  #of(runner: Runner) {
    if (!this.#changes.has(runner)) this.#changes.set(runner, { items: [], removed: [], withdrawn: [] });
    return this.#changes.get(runner)!;
  }
}
