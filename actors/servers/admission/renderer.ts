import type { Connector } from '../../../adapters/mcpl/connector.ts';
import { isBlank } from '../../../protocol/mcpl-content.ts';
import type { Item, NewItem } from '../../../protocol/records.ts';
import { subjectKey, type Holder } from '../../../store/tables/subjects.ts';
import type { Channels } from '../channels.ts';
import { Intake } from './intake.ts';
import type { AdmissionPorts } from './ports.ts';
import { digestOf } from './read-inbound.ts';

type Subject = ReturnType<typeof subjectKey>;

interface Ports extends Pick<AdmissionPorts, 'store' | 'recipients' | 'assertAccepting'> {
  servers: ReadonlyMap<string, { connector: Connector; channels: Channels }>;
}

/** Asks servers to render their deferred batches. One render serves every agent that holds the batch. */
export class Renderer {
  readonly #renders = new Map<string, Promise<void>>();

  constructor(private readonly ports: Ports) {}

  isRendering(subject: string, eventId: string | null): boolean {
    return this.#renders.has(subject + eventId);
  }

  /** Resolves when this agent's item is an ordinary one, or is gone. */
  render(agent: string, item: Item): Promise<void> {
    const { source, facts, deferred } = item;
    const subject = subjectKey(source.serverId!, deferred!);
    const id = subject + source.eventId;
    if (!this.#renders.has(id)) {
      const others = (this.ports.store.get(subject)?.holders ?? []).filter(
        (holder) => holder.eventId === source.eventId && holder.agent !== agent,
      );
      const holders = [{ agent, item: facts.item, eventId: source.eventId }, ...others];
      this.#renders.set(
        id,
        this.#ask(subject, item, holders).finally(() => this.#renders.delete(id)),
      );
    }
    return this.#renders.get(id)!;
  }

  async #ask(subject: Subject, { source, content: fallback, ...item }: Item, holders: Holder[]): Promise<void> {
    const deferred = item.deferred!;
    const { store, servers, recipients } = this.ports;
    const server = servers.get(source.serverId!);
    const { frozen, ...batch } = deferred;
    const hasLapsed = () =>
      server?.connector.state === 'ready' &&
      (!server.connector.mayPush(batch.featureSet, batch.channelId !== undefined) ||
        (batch.channelId !== undefined && !server.channels.get(batch.channelId)));
    const rewrite = (change: (item: NewItem) => NewItem) => {
      const intake = new Intake(this.ports);
      for (const holder of holders) {
        const item = intake.unread(holder);
        if (item) recipients.find(holder.agent)?.rewrite(change(item));
      }
    };

    let rendered: Awaited<ReturnType<Connector['render']>>;
    // A render may have consumed the server's changes, so one that a crash cut off is never asked for again.
    if (!frozen && !hasLapsed()) {
      rewrite((item) => ({ ...item, deferred: { ...deferred, frozen: true } }));
      await store.committed();
      rendered = await server?.connector.render({ ...batch, eventId: holders[0]!.eventId });
      this.ports.assertAccepting();
    }
    if (hasLapsed() || isBlank(rendered?.content ?? fallback)) return this.#drop(subject, holders);
    rewrite(({ deferred, ...item }) => {
      if (!rendered) return item;
      const source = { ...item.source, sentAt: rendered.timestamp ?? null, storedDigest: digestOf(rendered.content) };
      return { ...item, source, content: rendered.content };
    });
  }

  #drop(key: Subject, holders: Holder[]): void {
    const intake = new Intake(this.ports);
    for (const holder of holders) intake.withdraw(holder);
    const subject = this.ports.store.get(key);
    const isOther = ({ eventId }: Holder) => eventId !== holders[0]!.eventId;
    if (subject) this.ports.store.put(key, { ...subject, holders: subject.holders.filter(isOther) });
    intake.tellAgents();
  }
}
