import { z } from 'zod';
import type { AgentOptions, HostOptions } from '../actors/options.ts';
import { outcomeOf } from '../journal/incident/outcome.ts';
import { familyOf } from '../protocol/agent-id.ts';
import { inline } from '../protocol/conversation.ts';
import { ConfigError } from '../protocol/errors.ts';
import { incident as schema, type Incident, type IncidentEventWith, type Played } from '../protocol/incident.ts';
import { Cast, sendTo } from './incident-cast.ts';
import { rulesOf } from './incident-config.ts';
import { ScriptedModel } from './scripted-model.ts';
import { createTestHost, type TestHost } from './test-host.ts';
import { VirtualClock } from './virtual-clock.ts';

/** How long after the recording's end a retry or a debounce may still come, under other settings. */
const OVERTIME_MS = 3_600_000;

function named<Value>(entries: [string, Value][], what: string, name: string): Value {
  const found = entries.find(([each]) => each === name);
  if (found) return found[1];
  const known = entries.map(([each]) => each).join(', ') || 'none';
  throw new ConfigError(`The config has no ${what} "${inline(name)}", which the incident names. It has: ${known}.`);
}

async function operate({ host }: TestHost, agent: string, { operator }: IncidentEventWith<'operator'>) {
  if (operator !== 'approve' && operator !== 'deny') return host[operator](agent);
  const [oldest] = await host.approvals();
  return oldest && host[operator](oldest.id);
}

async function hasWork({ host }: TestHost): Promise<boolean> {
  const { agents, waiting } = await host.status();
  return (
    agents.some(({ phase, wakes }) => phase ?? wakes.some(({ cause, dueAt }) => cause === 'message' && dueAt)) ||
    waiting.some(({ cause }) => cause === 'posting')
  );
}

/**
 * Plays an incident that `sayso export --as-test` wrote through a real host, with the rules of `config`: the path of a
 * config file, or the options of `createHost`. No server, model, store, tool or script of that config is used.
 *
 * The model gives the recorded rounds in order, whatever the prompt, and then nothing. Tools give their recorded results,
 * and a call or a post that has none succeeds. Not played: earlier history, drafts and spending, restarts, lost
 * connections, late receipts, compaction, undo, a program's own posts, background scripts, attachments, retractions, and
 * messages from a surface, a schedule or another agent.
 */
export async function playIncident(incident: Incident, config: string | HostOptions): Promise<Played> {
  const { error } = schema.safeParse(incident);
  if (error) throw new TypeError(`This is not an incident:\n${z.prettifyError(error)}`);
  const rules = await rulesOf(config);
  const own = named(rules.agents, 'agent', incident.agent);
  const start = Date.parse(incident.start);
  const clock = new VirtualClock(start);
  const cast = new Cast(incident, clock);
  const rooms = rules.servers.map(([id]): [string, ReturnType<Cast['room']>] => [id, cast.room(id)]);
  const model = new ScriptedModel();
  model.otherwise = () => cast.round(() => test.traced('prose:drafts-held').flatMap(({ draftIds }) => draftIds));

  // The other agents are there only to be named as peers.
  const agents = rules.agents.map(([name]): [string, Partial<AgentOptions>] => [
    name,
    name === incident.agent
      ? {
          servers: rooms.map(([id]) => id),
          ...own,
          fallbackModels: own.fallbackModels?.map(() => model),
          tools: cast.ownTools(),
        }
      : { model: new ScriptedModel(), servers: [] },
  ]);
  const test = await createTestHost({
    ...rules.host,
    clock,
    model,
    room: { channels: [] },
    interpreter: cast.interpreter,
    agents: Object.fromEntries(agents),
    mcpServers: Object.fromEntries(
      rules.servers.map(([id, server]) => [
        id,
        { ...server, access: 'open' as const, connect: named(rooms, 'server', id).connect },
      ]),
    ),
  });

  const runUntil = async (at: number) => {
    await test.settle();
    await clock.advance(Math.max(start + at - clock.now(), 0));
    await test.settle();
  };
  try {
    for (const event of incident.events) {
      await runUntil(event.at);
      cast.reach(event);
      if ('operator' in event) await operate(test, incident.agent, event);
      if (!('heard' in event)) continue;
      for (const id of new Set(event.heard.map(({ server }) => server))) {
        const messages = event.heard.filter(({ server }) => server === id);
        await sendTo(named(rooms, 'server', id), messages);
      }
    }
    await runUntil(incident.lastsMs);
    const limit = clock.now() + OVERTIME_MS;
    while (clock.now() < limit && (cast.hasRoundsLeft || (await hasWork(test))) && (await clock.next()))
      await test.settle();
    return outcomeOf(test.steps.filter(({ agent }) => familyOf(agent) === incident.agent));
  } finally {
    await test.stop();
  }
}
