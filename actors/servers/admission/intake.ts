import { gate } from '../../../machines/rules/gate.ts';
import type { GateVerdict } from '../../../protocol/events.ts';
import type { Address, Note } from '../../../protocol/note.ts';
import type { Arrived, Item, NewItem } from '../../../protocol/records.ts';
import { homeKey } from '../../../store/tables/homes.ts';
import type { Holder } from '../../../store/tables/subjects.ts';
import { undelivered } from '../../../store/tables/undelivered.ts';
import { divert } from '../../schedules/tune-out.ts';
import { LoopBrake } from '../loop-brake.ts';
import { Threads } from '../threads.ts';
import type { AdmissionPorts, Hearer, Listener, Recipient } from './ports.ts';
import { readNote } from './read-inbound.ts';

/** For notes and local surfaces, which no wake rule gates. */
export const ADDRESSED: GateVerdict = { behavior: 'wake', rule: 'addressed' };
export const BEFORE_RESTORE: GateVerdict = { behavior: 'store', rule: 'restore' };
/** Stored messages hold their images, so a backlog of them is taken in about this much at a time. */
export const MAX_INTAKE_CHARS = 8 * 2 ** 20;

export const sizeOf = ({ content }: Arrived): number =>
  content.reduce((sum, block) => sum + ('data' in block ? block.data : 'text' in block ? block.text : '').length, 0);

/** The changes that one request makes to the agents' inboxes. Each agent hears of them all in one event. */
export class Intake {
  readonly #changes = new Map<Recipient, { items: NewItem[]; removed: Item[] }>();

  constructor(private readonly ports: Pick<AdmissionPorts, 'store' | 'recipients'>) {}

  /** Gates an item for each of these agents, and gives it to that agent or to its fork for the conversation. */
  offer(arrived: Arrived, listeners: readonly Listener[]): Holder[] {
    const { store, recipients } = this.ports;
    const { conversation } = arrived.facts;
    // First, since to load an agent may settle a post that makes this message addressed.
    const hearers = listeners.map((listener) => recipients.hearing(listener, conversation));
    const copies = listeners.map(({ name }) => new Threads(store, name).addressed(arrived));
    const mayBeAnswered = store.restoredAt !== undefined && Date.parse(arrived.source.sentAt ?? '') < store.restoredAt;
    const verdicts = listeners.map(({ name, settings }, index) => {
      if (mayBeAnswered) return BEFORE_RESTORE;
      const { source, tags, facts } = copies[index]!;
      return new LoopBrake(store, name).heard(
        arrived,
        gate(settings.wake, { serverId: source.serverId, tags, ...facts }),
      );
    });
    const hasForks = conversation !== null && listeners.some(({ settings }) => settings.forks);
    const home = hasForks && conversation.kind !== 'surface' ? homeKey(conversation) : undefined;
    const founder = listeners.find(({ settings }, index) => settings.forks && verdicts[index]!.behavior !== 'store');
    if (home && founder) store.put(home, founder.name);

    return listeners.flatMap((listener, index) => {
      const hearer = hearers[index]!;
      const diverted = !listener.settings.forks && divert(store, listener.name, copies[index]!);
      if (diverted) return this.#addAside(listener, copies[index]!, diverted) ?? [];
      if (listener.settings.forks || !home || !store.get(home))
        return this.add(hearer, copies[index]!, verdicts[index]!) ?? [];
      const overheard = { ...arrived, facts: { ...arrived.facts, conversational: false } };
      return this.add(hearer, overheard, { behavior: 'store', rule: 'fork-home' }) ?? [];
    });
  }

  add({ id, home, agent }: Hearer, arrived: Arrived, verdict: GateVerdict): Holder | undefined {
    if (!agent) return void this.#keepFor({ id, home }, arrived, verdict);
    const item = arrived.facts.tick ? 0 : agent.newItemNumber();
    this.#of(agent).items.push({ ...arrived, facts: { item, gate: verdict, ...arrived.facts } });
    return { agent: id, item, eventId: arrived.source.eventId };
  }

  /** A holder's item, if no model has seen it. */
  unread(holder: Holder): NewItem | undefined {
    const agent = this.ports.recipients.find(holder.agent);
    const { items = [], removed = [] } = (agent && this.#changes.get(agent)) ?? {};
    const isIt = ({ facts }: NewItem) => facts.item === holder.item;
    const found = removed.some(isIt) ? undefined : (items.find(isIt) ?? agent?.unread(holder.item));
    return found?.source.eventId === holder.eventId ? found : undefined;
  }

  withdraw(holder: Holder): void {
    const item = this.unread(holder);
    const agent = this.ports.recipients.find(holder.agent);
    if (!item || !agent) return;
    const { items, removed } = this.#of(agent);
    if (items.includes(item)) items.splice(items.indexOf(item), 1);
    else removed.push(item as Item);
  }

  tellAgents(): void {
    for (const [agent, { items, removed }] of this.#changes) {
      const lost = () => {
        for (const { facts: numbered, ...rest } of items) {
          const { item, gate, ...facts } = numbered;
          this.#keepFor(agent, { ...rest, facts }, gate);
        }
      };
      agent.admit({ items, removed, lost });
    }
  }

  #addAside(listener: Listener, arrived: Arrived, { side, request }: { side: Address; request?: Note }) {
    const hearer = this.ports.recipients.hearing(listener, side.home);
    const holder = this.add(hearer, arrived, { behavior: 'store', rule: 'tuned-out' });
    if (request) this.add(hearer, readNote(request, arrived.source.acceptedAt), ADDRESSED);
    return holder;
  }

  /** To refuse it would hold up the server's other conversations, so it waits for the agent in the store. */
  #keepFor({ id, home }: Omit<Hearer, 'agent'>, arrived: Arrived, verdict: GateVerdict): void {
    const { store } = this.ports;
    store.put(undelivered.key(id, store.nextId()), { home, arrived, verdict });
  }

  #of(agent: Recipient) {
    if (!this.#changes.has(agent)) this.#changes.set(agent, { items: [], removed: [] });
    return this.#changes.get(agent)!;
  }
}
