import type { Resolved } from '../../machines/rules/targets.ts';
import { inline } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { AgentStatus, Draft, Operator } from '../../protocol/operator.ts';
import { familyOf, ofFamily } from '../../store/keys.ts';
import { within } from '../../adapters/clock.ts';
import { draftState } from '../../prompt/notices.ts';
import type { Runner } from '../agent/agent.ts';
import { findingsOf } from './findings.ts';
import type { Server } from '../servers/server.ts';
import type { World } from '../world.ts';

/** How long a command waits for a server that it has just dialled to register its channels. */
const REGISTRATION_MS = 3000;

function statusOf({ id, charts, inbox, outgoing, world }: Runner): AgentStatus {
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
    unread: inbox.size,
    openDrafts: world.drafts.countOpen(id),
    usage: outgoing.usage,
  };
}

/** A stopped store has no connection until a command needs one. */
async function dial(world: World, servers: readonly Server[]): Promise<void> {
  await Promise.all(
    servers.map(async (server) => {
      await server.start();
      if (server.connector.can('channels.register')) await within(world.clock, REGISTRATION_MS, server.hasRegistered);
    }),
  );
}

/** The operator's calls. `ready` gives the host's parts, or throws if it cannot take a call now. */
export function operate(ready: () => World): Operator {
  const find = (name: string): Runner => {
    const { agents } = ready();
    if (!name.includes('/')) return agents.hearing(agents.definition(name), null);
    const fork = agents.find(name);
    if (!fork) throw agents.unknown(name);
    return fork;
  };

  const getDraft = async (id: string): Promise<Draft> => {
    const { drafts } = ready();
    const draft = drafts.get(id);
    if (draft) return draft;
    const open = (await drafts.list({ limit: 10 })).map((other) => other.id);
    throw new Refused(
      `No draft "${inline(id)}". ${open.length > 0 ? `The newest open ones: ${open.join(', ')}.` : 'None is open.'}`,
    );
  };

  const setPaused = async (name: string, paused: boolean) => {
    const { agents, store } = ready();
    if (name.includes('/')) find(name).send({ type: paused ? 'pause' : 'resume' });
    else agents.setPaused(agents.definition(name), paused);
    await store.committed();
  };

  return {
    spans: async () => ready().journal.spans(),
    steps: async (agent, from, limit) => ready().journal.steps(agent, from, limit),
    mentions: async (messageId) => ready().journal.mentions(messageId),

    async status() {
      const { agents, servers, store, attended } = ready();
      const configured = [...agents.definitions.keys()].filter((name) => !agents.isForgetting(name)).map(find);
      const all = [...configured, ...agents.loaded.filter(({ kind }) => kind !== 'main')].map(statusOf);
      await store.committed();
      return { running: attended, agents: all, servers: Array.from(servers.values(), (server) => server.status()) };
    },

    async drafts(query = {}) {
      const { drafts, agents } = ready();
      const found = await drafts.list(query);
      // An agent that has been taken out of the config may still have drafts.
      if (found.length === 0 && query.agent !== undefined && !query.before) agents.definition(familyOf(query.agent));
      return found;
    },

    draft: getDraft,

    async resend(id, { to, threadId, confirmDuplicate = false } = {}) {
      const world = ready();
      const { agent } = await getDraft(id);
      if (!world.attended) await dial(world, world.agents.definition(familyOf(agent)).servers);
      const { drafting, reach, home } = find(agent);
      const named = (draft: Draft): Resolved => {
        if (threadId?.trim() === '') return { problem: 'The thread must not be blank.' };
        if (to !== undefined) return reach.target(to, threadId);
        const known = draft.place ?? home;
        if (!known) return { problem: `This is ${draftState(draft)}. Say where to send it.` };
        return reach.postable({ ...known, threadId: threadId ?? known.threadId });
      };
      const place = (draft: Draft): Resolved => {
        const resolved = named(draft);
        const server =
          'place' in resolved && !world.attended ? world.servers.get(resolved.place.serverId)?.status() : undefined;
        return server && server.state !== 'ready'
          ? { problem: `Nothing was sent: ${server.id} cannot be reached: ${server.reason}.` }
          : resolved;
      };
      const outcome = await drafting.resend([drafting.get(id)!], { place, confirmDuplicate, turnId: null });
      if ('problem' in outcome) throw new Refused(outcome.problem);
      return outcome.receipts[0]!;
    },

    async dismiss(id) {
      const { agents, drafts, store, clock } = ready();
      const draft = await getDraft(id);
      const runner = agents.find(draft.agent);
      const problem = runner?.drafting.dismiss(id);
      if (problem) throw new Refused(problem);
      // Its agent is no longer configured, so nothing can be sending it.
      if (!runner && draft.state !== 'delivered') drafts.save({ ...draft, state: 'dismissed', updatedAt: clock.now() });
      await store.committed();
      return getDraft(id);
    },

    async nudge(name) {
      find(name).send({ type: 'nudge' });
      await ready().store.committed();
    },

    async abort(name) {
      const { agents, store } = ready();
      const named = find(name);
      const inTurn = agents.loaded.filter(
        (runner) => runner.charts.turn && (runner === named || runner.definition.name === name),
      );
      for (const runner of inTurn) runner.send({ type: 'abort' });
      await store.committed();
      return inTurn.length > 0;
    },

    pause: (name) => setPaused(name, true),
    resume: (name) => setPaused(name, false),

    async unstick(name) {
      const runner = find(name);
      if (runner.charts.turn) throw new Refused(`${name} is in a turn. Abort it first, or wait for its end.`);
      runner.send({ type: 'unstick' });
      await runner.world.store.committed();
    },

    async forget(name) {
      const { agents, store } = ready();
      if (name.includes('/'))
        throw new Refused(`${inline(name)} is a fork. Forget ${inline(familyOf(name))}, and its forks go with it.`);
      if (!agents.definitions.has(name)) {
        const records = await Promise.all(ofFamily('agent', name).map((range) => store.page(range, 1)));
        if (records.flat().length === 0) throw agents.unknown(name);
      }
      await agents.forget(name);
    },

    async findings() {
      const world = ready();
      const servers = [...world.servers.values()];
      await dial(world, servers);
      return findingsOf(servers, [...world.agents.definitions.values()]);
    },
  };
}
