import { z } from 'zod';
import type { Clock } from '../../adapters/clock.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Operator } from '../../protocol/operator.ts';
import type { Schedule } from '../../protocol/schedule.ts';
import type { Store } from '../../store/store.ts';
import { placeName, schedulePlaces, schedules } from '../../store/tables/schedules.ts';
import { configuredOf } from '../schedules/configured.ts';
import type { Scheduler } from '../schedules/scheduler.ts';
import { name, readCall, words } from './asking/call-options.ts';
import { resolveDestination } from './asking/destination.ts';
import type { Registry } from './registry.ts';
import { resolveAgent } from './resolve-agent.ts';

interface Ports {
  store: Store;
  clock: Clock;
  agents: Registry;
  scheduler: Scheduler;
}

const PAGE = 100;

const newSchedule = z.strictObject({
  note: words,
  to: name.optional(),
  surface: name.optional(),
  people: z.array(name).default([]),
  inSeconds: z.number().optional(),
  at: z.string().optional(),
  cron: z.string().optional(),
});

/** Pages of schedules from the id `from` on, oldest first. For a fork it reads only those of its conversation. */
async function* storedSchedules(store: Store, owner: string | undefined, from: string): AsyncGenerator<Schedule[]> {
  if (owner?.includes('/')) {
    for await (const page of store.scan({ ...schedulePlaces.range(owner), gte: schedulePlaces.key(owner, from) }, PAGE))
      yield page.flatMap(([[, id]]) => store.get(schedules.key(id)) ?? []);
  } else {
    for await (const page of store.scan({ ...schedules.range(), gte: schedules.key(from) }, PAGE))
      yield page.map(([, schedule]) => schedule);
  }
}

/** The operator's calls about schedules. */
export function operateSchedules(ready: () => Ports): Pick<Operator, 'schedules' | 'addSchedule' | 'cancelSchedule'> {
  /** From the config, since a store whose host has not started with it does not have them yet. */
  function configured(): Schedule[] {
    const { agents, clock, scheduler } = ready();
    const all = [...agents.definitions.values()].flatMap((definition) => configuredOf(definition, clock.now()));
    return [...new Set(all.map(({ id }) => id))]
      .sort()
      .map((id) => scheduler.table.get(id) ?? all.find((schedule) => schedule.id === id)!);
  }

  return {
    async schedules({ agent, after = '', limit = Infinity } = {}) {
      const { store } = ready();
      const owner = agent === undefined ? undefined : resolveAgent(ready(), agent);
      const picks = (schedule: Schedule) =>
        schedule.id > after && (owner === undefined || owner === schedule.agent || owner === placeName(schedule));
      await store.committed();
      const found = configured().filter(picks);
      for await (const page of storedSchedules(store, owner, after)) {
        found.push(...page.filter((schedule) => schedule.by !== 'config' && picks(schedule)));
        if (found.length >= limit) break;
      }
      // An agent that has been taken out of the config may still have schedules.
      if (found.length === 0 && owner !== undefined && !after) ready().agents.definition(familyOf(owner));
      return found.slice(0, limit);
    },

    async addSchedule(agent, given) {
      const { agents, scheduler, store } = ready();
      const definition = agents.definition(agent);
      const data = readCall(newSchedule, given, 'schedule');
      const { note, people } = data;
      const conversation = resolveDestination(definition, data);
      const schedule = scheduler.add({ agent, by: 'library', note, conversation, people }, data);
      await store.committed();
      return schedule;
    },

    async cancelSchedule(id) {
      const { scheduler, store } = ready();
      const schedule = scheduler.table.get(id) ?? configured().find((each) => each.id === id);
      if (!schedule) throw new Refused(`No schedule "${inline(id)}". One that fires once is gone when it has fired.`);
      if (schedule.by === 'config')
        throw new Refused(
          `${id} comes from the config. Take it out of agents.${schedule.agent}.schedules, and reload.`,
        );
      scheduler.cancel(schedule);
      await store.committed();
    },
  };
}
