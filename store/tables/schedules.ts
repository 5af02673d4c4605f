import { z } from 'zod';
import { forkName } from '../../protocol/agent-id.ts';
import { conversation } from '../../protocol/conversation.ts';
import type { Schedule } from '../../protocol/schedule.ts';
import { Table, type Rows } from '../table.ts';

const text = z.string();
const mark = z.literal(true);

/** By id. Only `Schedules` writes it and its indexes. */
export const schedules = new Table(
  'Schedule',
  ['text'],
  z.object({
    id: text,
    agent: text,
    by: z.enum(['config', 'library', 'model', 'tune-out']),
    note: text,
    cron: text.optional(),
    dueAt: z.number(),
    conversation: conversation.optional(),
    to: text.optional(),
    people: z.array(text),
    tuneOut: z
      .object({ channel: conversation, until: z.number(), cadenceMs: z.number(), unread: z.number() })
      .optional(),
  }) satisfies z.ZodType<Schedule>,
);
/** By second, millisecond and id. A key's number is too short for a whole time. */
export const scheduleTimes = new Table('ScheduleTime', ['number', 'number', 'text'], mark);
/** By `placeName` and id. */
export const schedulePlaces = new Table('SchedulePlace', ['text', 'text'], mark);
/** By `placeName`: the ids of those that the model has set. They are few, and must be counted without a wait. */
export const modelSchedules = new Table('ScheduleOfModel', ['text'], z.array(text));
/** By agent and id: those that fell due while their agent could not be told. They are out of `scheduleTimes`. */
export const parkedSchedules = new Table('ScheduleParked', ['text', 'text'], mark);
/** By agent: the `timeZone` in which the due times of its crons were worked out. Empty for the machine's. */
export const scheduleZones = new Table('ScheduleZone', ['text'], text);

export const SCHEDULE_INDEXES = [scheduleTimes, schedulePlaces, modelSchedules, parkedSchedules];

/** The name that its conversation's fork has, or would have. For one from the config, the agent's own. */
export const placeName = ({ agent, conversation }: Pick<Schedule, 'agent' | 'conversation'>): string =>
  conversation ? forkName(agent, conversation) : agent;

const timeKey = ({ dueAt, id }: Schedule) => scheduleTimes.key(Math.floor(dueAt / 1000), dueAt % 1000, id);

export class Schedules {
  constructor(private readonly store: Rows) {}

  get(id: string): Schedule | undefined {
    return this.store.get(schedules.key(id));
  }

  ofModel(place: string): Schedule[] {
    return this.#idsOfModel(place).flatMap((id) => this.get(id) ?? []);
  }

  async hasAny(place: string): Promise<boolean> {
    return (await this.store.page(schedulePlaces.range(place), 1)).length > 0;
  }

  save(schedule: Schedule): void {
    const { store } = this;
    const { id } = schedule;
    const before = this.get(id);
    if (before) this.#unindexTime(before);
    store.put(schedules.key(id), schedule);
    store.put(timeKey(schedule), true);
    if (before) return;
    const place = placeName(schedule);
    store.put(schedulePlaces.key(place, id), true);
    if (schedule.by === 'model') store.put(modelSchedules.key(place), [...this.#idsOfModel(place), id]);
  }

  /** It does not fall due until it is saved again. */
  park(schedule: Schedule): void {
    this.store.delete(timeKey(schedule));
    this.store.put(parkedSchedules.key(schedule.agent, schedule.id), true);
  }

  remove(schedule: Schedule): void {
    const { store } = this;
    const place = placeName(schedule);
    this.#unindexTime(schedule);
    store.delete(schedules.key(schedule.id));
    store.delete(schedulePlaces.key(place, schedule.id));
    if (schedule.by !== 'model') return;
    const others = this.#idsOfModel(place).filter((id) => id !== schedule.id);
    store.put(modelSchedules.key(place), others.length > 0 ? others : undefined);
  }

  /** Visits those in ranges of `schedulePlaces` or `parkedSchedules`, each as it is by then, a page to a commit. */
  async visit(ranges: ReturnType<typeof schedulePlaces.range>[], visit: (schedule: Schedule) => void): Promise<void> {
    for (const range of ranges) {
      for await (const page of this.store.scan(range)) {
        for (const schedule of page.flatMap(([[, id]]) => this.get(id) ?? [])) visit(schedule);
        await this.store.committed();
      }
    }
  }

  #idsOfModel(place: string): string[] {
    return this.store.get(modelSchedules.key(place)) ?? [];
  }

  #unindexTime(schedule: Schedule): void {
    this.store.delete(timeKey(schedule));
    const parked = parkedSchedules.key(schedule.agent, schedule.id);
    if (this.store.get(parked)) this.store.delete(parked);
  }
}
