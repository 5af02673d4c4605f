import { within, type Clock } from '../../adapters/clock.ts';
import type { Resolved } from '../../machines/rules/targets.ts';
import { draftState } from '../../prompt/notices.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import { NO_USAGE } from '../../protocol/messages.ts';
import type { AgentStatus, Draft, Operator, Waiting } from '../../protocol/operator.ts';
import type { Store } from '../../store/store.ts';
import { Drafts } from '../../store/tables/drafts.ts';
import { Journal } from '../../store/tables/journal.ts';
import type { Agent } from '../agent/agent.ts';
import { Spending } from '../agent/spending.ts';
import type { Scheduler } from '../schedules/scheduler.ts';
import type { Server } from '../servers/server.ts';
import { adviceFor } from './advice.ts';
import type { Eraser } from './erasure/eraser.ts';
import { operateForget } from './erasure/operate-forget.ts';
import { operateApprovals } from './answer-approval.ts';
import { findingsOf, waitingFindings } from './findings.ts';
import { listWaiting } from './list-waiting.ts';
import { operateAccess } from './operate-access.ts';
import { operateChats } from './operate-chats.ts';
import { operateSchedules } from './operate-schedules.ts';
import { operateStore } from './operate-store.ts';
import { operateTurns } from './operate-turns.ts';
import { readPast } from './read-past.ts';
import type { Registry } from './registry.ts';
import { resolveAgent } from './resolve-agent.ts';

interface Ports {
  store: Store;
  clock: Clock;
  attended: boolean;
  agents: Registry;
  eraser: Eraser;
  scheduler: Scheduler;
  servers: ReadonlyMap<string, Server>;
}

/** How long a command waits for a server that it has just dialled to register its channels. */
const REGISTRATION_MS = 3000;

function statusOf({ id, charts, tally }: Agent): Omit<AgentStatus, 'openDrafts'> {
  const { waiting, continuations, parked } = charts.agent;
  return {
    name: id,
    state: charts.state,
    phase: charts.phase,
    route: charts.route,
    wakes: [
      ...waiting.map(({ tick, conversation, dueAt }) => ({
        cause: tick ? ('tick' as const) : ('message' as const),
        conversation,
        dueAt,
      })),
      ...continuations.map(({ cause, inherited, dueAt }) => ({
        cause,
        conversation: inherited?.[0]?.conversation ?? null,
        dueAt,
      })),
    ],
    until: (charts.phase === 'retrying' ? charts.turn?.dueAt : parked?.until) ?? undefined,
    ...tally,
  };
}

/** A stopped store has no connection until a command needs one. */
async function dial(clock: Clock, servers: readonly Server[]): Promise<void> {
  await Promise.all(
    servers.map(async (server) => {
      await server.start();
      if (server.connector.can('channels.register')) await within(clock, REGISTRATION_MS, server.hasRegistered);
    }),
  );
}

/** The operator's calls. `ready` gives the host's parts, or throws if it cannot take a call now. */
export function operate(ready: () => Ports): Operator {
  const journal = () => new Journal(ready().store);
  const draftTable = () => new Drafts(ready().store);

  const idOf = (name: string) => resolveAgent(ready(), name);

  const find = (given: string): Agent => {
    const { agents } = ready();
    const name = idOf(given);
    const agent = name.includes('/') ? agents.find(name) : agents.hearing(agents.definition(name), null).agent;
    if (!agent) throw agents.unavailable(name);
    return agent;
  };

  /** Those of a configured agent and its forks that have such a question. */
  const askedOf = async ({ id, kind }: Agent, picks: (waiting: Waiting) => boolean): Promise<string[]> =>
    kind === 'main' ? [...new Set((await listWaiting(ready(), id)).filter(picks).map(({ agent }) => agent))] : [];

  const getDraft = async (id: string): Promise<Draft> => {
    const drafts = draftTable();
    const draft = drafts.get(id);
    if (draft) return draft;
    const open = (await drafts.list({ limit: 10 })).map((other) => other.id);
    throw new Refused(
      `No draft "${inline(id)}". ${open.length > 0 ? `The newest open ones: ${open.join(', ')}.` : 'None is open.'}`,
    );
  };

  const setPaused = async (name: string, paused: boolean) => {
    const { agents, store } = ready();
    if (idOf(name).includes('/')) find(name).send({ type: paused ? 'pause' : 'resume' });
    else agents.setPaused(agents.definition(name), paused);
    await store.committed();
  };

  const operator: Operator = {
    ...operateAccess(ready),
    ...operateChats(ready, { draft: getDraft, status: () => operator.status() }),
    ...operateApprovals(ready),
    ...operateStore(ready),
    ...operateForget(ready),
    ...operateTurns(ready, find),
    ...operateSchedules(ready),
    ...readPast(ready),
    agentId: (name) => Promise.resolve(name).then(idOf),
    spans: async () => journal().spans(),
    steps: async (agent, from, limit) => journal().steps(idOf(agent), from, limit),
    mentions: async (messageId) => journal().mentions(messageId),

    async incident(messageId, agent) {
      const { recordIncident } = await import('../../journal/incident/record.ts');
      return recordIncident(ready().store, messageId, agent && idOf(agent));
    },

    async status() {
      const { agents, servers, store, clock, attended } = ready();
      const definitions = [...agents.definitions.values()].filter(({ name }) => !agents.forgetting.has(name));
      const configured = definitions.flatMap((definition) => agents.hearing(definition, null).agent ?? []);
      const all = [
        ...[...configured, ...agents.loaded.filter(({ kind }) => kind !== 'main')].map(statusOf),
        ...agents.supervisor.setAside.map((name) => ({
          name,
          state: 'setAside',
          wakes: [],
          unread: 0,
          usage: NO_USAGE,
        })),
      ].map((status) => ({
        ...status,
        openDrafts: draftTable().countOpen(status.name),
        ...(agents.definitions.has(status.name) && { usage: new Spending(store, clock, status.name, {}).usage }),
      }));
      const open = await listWaiting({ store, agents });
      return {
        running: attended,
        waiting: open.filter(({ cause }) => cause !== 'given-up'),
        givenUp: open.filter(({ cause }) => cause === 'given-up'),
        agents: all,
        servers: Array.from(servers.values(), (server) => server.status()),
        strangers: [...servers.values()].flatMap(({ access }) => access.strangers),
      };
    },

    async drafts(query = {}) {
      const { agents } = ready();
      const found = await draftTable().list({ ...query, agent: query.agent && idOf(query.agent) });
      // An agent that has been taken out of the config may still have drafts.
      if (found.length === 0 && query.agent !== undefined && !query.before)
        agents.definition(familyOf(idOf(query.agent)));
      return found;
    },

    draft: getDraft,

    async resend(id, { to, threadId, confirmDuplicate = false } = {}) {
      const { agents, servers, clock, attended } = ready();
      const { agent } = await getDraft(id);
      if (!attended) await dial(clock, agents.definition(familyOf(agent)).servers);
      const { drafts, targets, home } = find(agent);
      const named = (draft: Draft): Resolved => {
        if (threadId?.trim() === '') return { problem: 'The thread must not be blank.' };
        if (to !== undefined) return targets.target(to, threadId);
        const known = draft.place ?? home;
        if (!known) return { problem: `This is ${draftState(draft)}. Say where to send it.` };
        return targets.postable({ ...known, threadId: threadId ?? known.threadId });
      };
      const place = (draft: Draft): Resolved => {
        const resolved = named(draft);
        const server = 'place' in resolved && !attended ? servers.get(resolved.place.serverId)?.status() : undefined;
        return server && server.state !== 'ready'
          ? { problem: `Nothing was sent: ${server.id} cannot be reached: ${server.reason}.` }
          : resolved;
      };
      const outcome = await drafts.resend([drafts.get(id)!], { place, confirmDuplicate, turnId: null });
      if ('problem' in outcome) throw new Refused(outcome.problem);
      return outcome.receipts[0]!;
    },

    async dismiss(id) {
      const { agents, store, clock } = ready();
      const draft = await getDraft(id);
      const isConfigured = agents.definitions.has(familyOf(draft.agent));
      const problem = isConfigured ? find(draft.agent).drafts.dismiss(id) : undefined;
      if (problem) throw new Refused(problem);
      // Nothing can be sending the draft of an agent that is no longer configured.
      if (!isConfigured && draft.state !== 'delivered')
        draftTable().save({ ...draft, state: 'dismissed', updatedAt: clock.now() });
      await store.committed();
      return getDraft(id);
    },

    async nudge(name) {
      await ready().agents.revive(idOf(name));
      const named = find(name);
      const asked = await askedOf(named, ({ cause }) => !['answering', 'posting', 'queued'].includes(cause));
      for (const { lane } of named.definition.queues) lane.unpark();
      // Where forks do the talking, a turn of the agent itself would have nothing to answer.
      for (const id of asked.length > 0 ? asked : [named.id]) ready().agents.find(id)?.send({ type: 'nudge' });
      await ready().store.committed();
    },

    async abort(name) {
      const { agents, store } = ready();
      const named = find(name);
      const inTurn = agents.loaded.filter(
        (agent) => agent.charts.turn && (agent === named || agent.definition.name === name),
      );
      for (const agent of inTurn) agent.send({ type: 'abort' });
      await store.committed();
      return inTurn.length > 0;
    },

    pause: (name) => setPaused(name, true),
    resume: (name) => setPaused(name, false),

    async unstick(name) {
      const named = find(name);
      const stuck = named.definition.settings.forks ? await askedOf(named, ({ cause }) => cause === 'given-up') : [];
      const agents = (stuck.length > 0 ? stuck : [named.id]).map(find);
      if (agents.some(({ charts }) => charts.turn))
        throw new Refused(`${name} is in a turn. Abort it first, or wait for its end.`);
      for (const agent of agents) agent.send({ type: 'unstick' });
      await ready().store.committed();
    },

    async advice() {
      const { agents, store } = ready();
      return (await Promise.all(Array.from(agents.definitions.values(), (each) => adviceFor(each, store)))).flat();
    },

    async findings() {
      const { agents, clock, servers } = ready();
      const { supervisor, definitions } = agents;
      await dial(clock, [...servers.values()]);
      return [
        ...supervisor.setAside.map((agent) => supervisor.finding(agent)),
        ...findingsOf([...servers.values()], [...definitions.values()]),
        ...waitingFindings(await listWaiting(ready()), clock.now()),
      ];
    },
  };
  return operator;
}
