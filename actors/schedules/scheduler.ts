import type { Cancel, Clock } from '../../adapters/clock.ts';
import { nextRun } from '../../adapters/cron.ts';
import { scheduleIsDue } from '../../prompt/schedules.ts';
import { addressOf } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import { stackOf } from '../../protocol/errors.ts';
import { textPart } from '../../protocol/messages.ts';
import type { Address, Note } from '../../protocol/note.ts';
import type { Schedule, TuneOut, When } from '../../protocol/schedule.ts';
import type { Store } from '../../store/store.ts';
import { parkedSchedules, placeName, schedulePlaces, Schedules } from '../../store/tables/schedules.ts';
import { scheduleTimes, scheduleZones } from '../../store/tables/schedules.ts';
import type { Outlets } from '../outlets.ts';
import { configuredOf, resolveTo, type Owner } from './configured.ts';
import { firstTime } from './first-time.ts';
import { noteIdOf } from './note-id.ts';
import { sideAgentOf, summaryRequest, tuneOutId, tuneOutSchedule } from './tune-out.ts';

interface Ports {
  store: Store;
  clock: Clock;
  /** False when a command has opened a stopped store. Nothing fires then. */
  attended: boolean;
  outlets: Pick<Outlets, 'trace'>;
  owners: () => ReadonlyMap<string, Owner>;
  post: (to: Address, note: Note) => void;
  /** Whether that agent or fork is being deleted. */
  isDoomed: (id: string) => boolean;
}

/** The most that fire in one commit. */
const PAGE = 200;
const RETRY_MS = 60_000;

/** Fires the schedules. It holds none in memory: one timer is set for the first row of an index of due times. */
export class Scheduler {
  readonly table: Schedules;
  #timer: { at: number; cancel: Cancel } | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #stopped = false;

  constructor(private readonly ports: Ports) {
    this.table = new Schedules(ports.store);
  }

  /** Stages a new schedule. Throws a `Refused` for a bad time. */
  add(fields: Pick<Schedule, 'agent' | 'by' | 'note' | 'conversation' | 'people'>, when: When): Schedule {
    const { store, clock } = this.ports;
    const dueAt = firstTime(when, this.timeZoneOf(fields.agent), clock.now());
    const schedule = { id: `s${store.nextId()}`, ...fields, ...(when.cron && { cron: when.cron.trim() }), dueAt };
    this.#save(schedule);
    return schedule;
  }

  /** Begins a tune-out, or gives one that is under way a new length and cadence. */
  tuneOut(agent: string, channel: Conversation, ms: number, cadenceMs: number): void {
    const now = this.ports.clock.now();
    const { unread = 0 } = this.table.get(tuneOutId(agent, channel))?.tuneOut ?? {};
    this.#save(tuneOutSchedule(agent, { channel, until: now + ms, cadenceMs, unread }, now));
  }

  /** To cancel a tune-out's schedule ends the tune-out, with the summary that is due. */
  cancel(schedule: Schedule): void {
    this.table.remove(schedule);
    if (schedule.tuneOut?.unread) this.ports.post(sideAgentOf(schedule), summaryRequest(schedule, this.ports.store));
  }

  timeZoneOf(agent: string): string | undefined {
    return this.ports.owners().get(agent)?.settings.timeZone;
  }

  /**
   * Brings the store in line with the agents as they are configured now, and sets the timer. It is for a start, a
   * reload, the end of an erasure and the store's recovery.
   */
  async follow(): Promise<void> {
    const { store, clock, owners, attended } = this.ports;
    if (!attended) return;
    await this.#enqueue(async () => {
      await store.committed();
      for (const owner of [...owners().values()]) await this.#followOwner(owner);
      const [[first] = []] = await store.page(scheduleTimes.range(), 1);
      if (first) this.#arm(Math.max(first[0] * 1000 + first[1], clock.now()));
    });
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
  }

  async #followOwner(owner: Owner): Promise<void> {
    const { store, clock, isDoomed } = this.ports;
    const { table } = this;
    const { name, settings } = owner;
    if (isDoomed(name)) return;
    const zone = store.get(scheduleZones.key(name));
    if (zone !== undefined && zone !== (settings.timeZone ?? '')) {
      await table.visit(schedulePlaces.ofFamily(name), (schedule) => {
        if (schedule.cron && schedule.dueAt > clock.now()) this.#moveOn(schedule, clock.now());
      });
      store.put(scheduleZones.key(name), settings.timeZone ?? '');
    }
    const wanted = configuredOf(owner, clock.now());
    await table.visit([schedulePlaces.range(name)], (schedule) => {
      if (!wanted.some(({ id }) => id === schedule.id)) table.remove(schedule);
    });
    for (const schedule of wanted) if (!table.get(schedule.id)) this.#save(schedule);
    await table.visit([parkedSchedules.range(name)], (schedule) => this.#save(schedule));
  }

  /** Runs jobs one at a time. One that a failed write or a stop cuts off is dropped: the recovery and the next start call `follow`. */
  #enqueue(job: () => Promise<void>): Promise<unknown> {
    return (this.#last = this.#last
      .then(() => (this.#stopped ? undefined : job()))
      .catch((error: unknown) => this.#failed(error)));
  }

  #failed(error: unknown): void {
    const { store, clock, outlets } = this.ports;
    if (store.failure ?? this.#stopped) return;
    outlets.trace({ type: 'host:error', reason: `schedules: ${stackOf(error)}` });
    this.#arm(clock.now() + RETRY_MS);
  }

  #save(schedule: Schedule): void {
    const { store } = this.ports;
    const zone = scheduleZones.key(schedule.agent);
    if (schedule.cron && store.get(zone) === undefined) store.put(zone, this.timeZoneOf(schedule.agent) ?? '');
    this.table.save(schedule);
    this.#arm(schedule.dueAt);
  }

  #arm(at: number): void {
    const { clock, attended } = this.ports;
    if (!attended || this.#stopped || (this.#timer && this.#timer.at <= at)) return;
    this.#timer?.cancel();
    const cancel = clock.at(at, () => {
      this.#timer = undefined;
      void this.#enqueue(() => this.#fireDue());
    });
    this.#timer = { at, cancel };
  }

  async #fireDue(): Promise<void> {
    const { store, clock } = this.ports;
    await store.committed();
    for await (const page of store.scan(scheduleTimes.range(), PAGE)) {
      for (const [parts] of page) {
        const [second, ms, id] = parts;
        const at = second * 1000 + ms;
        if (this.#stopped) return;
        if (at > clock.now()) return this.#arm(at);
        try {
          // It may have been cancelled since the page was read.
          if (store.get(scheduleTimes.key(...parts))) store.atomically(() => this.#fire(id));
        } catch (error) {
          this.#failed(error);
        }
      }
      await store.committed();
    }
  }

  /** Its note and its next time are staged together, so a crash keeps both or neither. */
  #fire(id: string): void {
    const { store, clock, outlets, owners, post, isDoomed } = this.ports;
    const schedule = this.table.get(id)!;
    const { agent, dueAt, conversation, to, note, people } = schedule;
    const owner = owners().get(agent);
    if (!owner && schedule.by === 'config') return this.table.remove(schedule);
    if (!owner || isDoomed(placeName(schedule))) return this.table.park(schedule);
    if (schedule.tuneOut) return this.#summarise(schedule, schedule.tuneOut);
    const skip = (reason: string, until: number) => {
      this.#moveOn(schedule, until);
      store.after(() => outlets.trace({ type: 'schedule:skipped', agentName: agent, scheduleId: id, reason }));
    };
    const [now, { restoredAt = 0 }] = [clock.now(), store];
    if (dueAt < restoredAt)
      return skip('It fell due before the store was restored, and may have fired then.', restoredAt);
    const resolved = conversation ? { place: conversation } : resolveTo(owner, to!);
    if ('problem' in resolved) return skip(resolved.problem, now);

    const address = addressOf(owner, resolved.place);
    const [noteId, lateMs] = [noteIdOf(schedule), now - dueAt];
    this.#moveOn(schedule, now);
    store.after(() => outlets.trace({ type: 'schedule:fired', agentName: address.id, scheduleId: id, noteId, lateMs }));
    const about = scheduleIsDue(schedule, lateMs);
    post(address, { id: noteId, conversation: resolved.place, about, content: [textPart(note)], people });
  }

  #summarise(schedule: Schedule, tuneOut: TuneOut): void {
    const now = this.ports.clock.now();
    this.cancel(schedule);
    if (now < tuneOut.until) this.#save(tuneOutSchedule(schedule.agent, { ...tuneOut, unread: 0 }, now));
  }

  /** Moves a cron to its first time after `after`, skipping any runs between. Removes a schedule that fires once. */
  #moveOn(schedule: Schedule, after: number): void {
    const dueAt = schedule.cron ? nextRun(schedule.cron, this.timeZoneOf(schedule.agent), after) : undefined;
    if (dueAt === undefined) this.table.remove(schedule);
    else this.#save({ ...schedule, dueAt });
  }
}
