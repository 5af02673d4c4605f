import type { EventFrom } from 'xstate';
import type { Job } from '../protocol/events.ts';
import type { ChartsSnapshot } from '../protocol/snapshot.ts';
import { deliveryChart } from './delivery.ts';
import { RunningChart, type Start, type Watchers } from './run-chart.ts';
import { deliveryStates } from './stored-states.ts';

type Event = EventFrom<typeof deliveryChart>;

/** The charts of one agent's queues of publishes, by server. */
export class LiveDeliveries extends Map<string, RunningChart<typeof deliveryChart>> {
  constructor(
    stored: ChartsSnapshot['deliveries'],
    private readonly watchers: Watchers,
    private readonly collect: Start['collect'],
  ) {
    super();
    for (const { queue, stage } of stored) this.#start(queue, deliveryStates.revive(stage));
  }

  get jobs(): Job[] {
    return [...this.values()].flatMap(({ context }) => context.queue);
  }

  enqueue(job: Job, at: number): void {
    const delivery = this.get(job.place.serverId);
    if (delivery) delivery.send({ type: 'enqueue', job, at });
    else this.#start([job]);
  }

  /** `objection` is why the drafts that the job carries do not let it go. */
  checked({ place: { serverId }, segment }: Job, objection: string | undefined, at: number): void {
    this.get(serverId)?.send(
      objection ? { type: 'publish-failed', serverId, segment, detail: objection, at } : { type: 'drafts-checked', at },
    );
  }

  tellAll(event: Event): void {
    for (const delivery of this.values()) delivery.send(event);
  }

  #start(queue: Job[], value?: string): void {
    const start = { context: { queue }, value, collect: this.collect };
    this.set(queue[0]!.place.serverId, new RunningChart(deliveryChart, start, this.watchers));
  }
}
