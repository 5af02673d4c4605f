import { agents } from '../../store/tables/agents.ts';
import { drafts as draftTable } from '../../store/tables/drafts.ts';
import { items as itemTable } from '../../store/tables/items.ts';
import { segments } from '../../store/tables/segments.ts';
import { setImmediate as loopTurn } from 'node:timers/promises';
import { Refused, StoreError } from '../../index.ts';
import type { Observations } from './observations.ts';
import { join, split, STOP_TIMEOUT_MS, type Script, type Setup, type Step } from './script.ts';
import { TEAM_STEPS } from './teams/steps.ts';
import { World } from './world/world.ts';

/** Longer than any outage of a server or of the host. */
const OUTAGE_MS = 50_000;
/** Longer than a silent turn's three re-arms, and than the retention of a store that expires. */
const REST_MS = 2 * 3_600_000;

/** Runs a script on the production host, ends its faults, lets it come to rest, and stops it. */
export async function simulate({ setup, steps }: Script): Promise<Observations> {
  const world = new World(setup);
  try {
    await world.start();
    await world.quiet();
    for (const [index, step] of steps.entries()) {
      if (step.do === 'wait') await world.wait(step.ms);
      else perform(world, step, `m${index + 1}`);
      if (step.rush === undefined) await world.quiet();
      else for (let turn = 0; turn < step.rush; turn++) await loopTurn();
    }
    await windDown(world, setup);
  } catch (error) {
    world.leftover(error.stack);
    world.life.end();
  }
  const { expiredDrafts } = world.disk;
  const drafts = [
    ...world.disk.rows(draftTable).map(([, draft]) => draft),
    ...expiredDrafts.map((draft) => ({ ...draft, expired: true })),
  ];
  const items = world.disk.rows(itemTable).map(([[agent, item]]) => `${agent} ${Number(item)}`);
  return { setup, log: world.log, drafts, items };
}

function perform(world: World, step: Step, id: string): void {
  const server = world.servers[step.server ?? split(step.place ?? step.channel ?? '/').serverId];
  switch (step.do) {
    case 'message':
      for (let copy = 0; copy < (step.count ?? 1); copy++)
        server.outbox.add(step.count > 1 ? `${id}${100 + copy}` : id, step);
      return server.outbox.flush();
    case 'repeat':
      server.outbox.repeat();
      return server.outbox.flush();
    case 'reply': {
      const copies = Array.from({ length: step.times ?? 1 }, () => ({ ...step }));
      return void world.models.replies[step.first ? 'unshift' : 'push'](...copies);
    }
    case 'outage':
      return void world.models.outages.set(step.agent, { ...step, until: world.clock.now() + step.forMs });
    case 'answer':
      return void server.answers.push(step);
    case 'jam-door':
      return void server.jammedDoors++;
    case 'dawdle':
      return void server.delays.set(step.method, step.ms);
    case 'slow-write':
      return void (world.disk.slowWrite = world.disk.writes + step.write);
    case 'disconnect':
      return server.disconnect(step.forMs);
    case 'declare':
      return server.declare(step.channel, step.as);
    case 'stop':
      return void world.stop(step.forMs);
    case 'crash':
    case 'fail-write':
      return void world.disk.plans.push({ ...step, left: step.write });
    default:
      (step.do in TEAM_STEPS ? TEAM_STEPS[step.do](world, step, id) : operate(world, step, `(${id})`)).catch(
        (error) => {
          if (!(error instanceof Refused || error instanceof StoreError))
            world.leftover(`${step.do} threw ${error.stack}`);
        },
      );
  }
}

async function operate({ host, life, observe }: World, step: Step, tag: string): Promise<unknown> {
  const { agent, pick, to, confirm, person = 'operator' } = step;
  if (!host) return;
  switch (step.do) {
    case 'say':
      observe({ type: 'message', message: { tag, kind: 'surface', via: agent, place: 'local/api', person } });
      await host.send(agent, tag);
      return life.over || observe({ type: 'acknowledged', tag });
    case 'run':
      observe({ type: 'message', message: { tag, kind: 'run', via: agent, place: 'local/caller', person } });
      // It rejects whenever its turn fails or is cut off.
      return host.run(agent, tag).catch(() => undefined);
    case 'allow':
    case 'disallow':
      observe({ type: 'access', id: tag, person, allow: step.do === 'allow' });
      await host[step.do](person);
      return life.over || observe({ type: 'access-done', id: tag });
    case 'resend':
    case 'dismiss': {
      const drafts = await host.drafts({ all: pick > 1 });
      const draftId = (drafts[pick] ?? drafts[0])?.id;
      if (!draftId) return;
      if (step.do === 'dismiss') return host.dismiss(draftId);
      observe({ type: 'resend', draftId, to, confirm });
      return host.resend(draftId, { to, confirmDuplicate: confirm });
    }
    default:
      return host[step.do](agent);
  }
}

async function journalOf(host) {
  const spans = await host.spans();
  return (await Promise.all(spans.map(({ agent }) => host.steps(agent, 0, Infinity)))).flat();
}

async function windDown(world: World, setup: Setup): Promise<void> {
  await world.wait(OUTAGE_MS);
  world.disk.plans = [];
  world.models.replies = [];
  world.models.outages.clear();
  world.disk.slowWrite = 0;
  for (const server of Object.values(world.servers)) {
    server.answers = [];
    server.delays.clear();
  }
  await world.wait(OUTAGE_MS);
  const { host, life } = world;
  for (const agent of Object.keys(setup.agents)) await host.resume(agent);
  await world.wait(REST_MS);

  world.observe({ type: 'known', people: (await host.access()).known });
  // Before `status`, which loads each configured agent.
  const { held } = life;
  const { waiting } = await host.status();
  const waiter = ({ agent, conversation, cause }) => ({ agent, place: join(conversation), cause });
  world.observe({ type: 'rest', waiting: waiting.map(waiter) });
  // Only the timer of the next expiry may be set. An agent in memory would have one for its unloading.
  const expected = ['a listener', 'a timer', ...Object.keys(world.servers).map(() => 'a connection')];
  // The scheduler keeps its timer even for a cron that has since been cancelled.
  if (setup.agents.ada.team) expected.push('a timer');
  if (held.length > expected.length) world.leftover(`at rest the host holds ${held.join(', ')}`);
  for (const { id, unanswered } of Object.values(world.servers))
    if (unanswered > 0) world.leftover(`a request of ${id} was never answered`);
  for (const [[agent, segment]] of world.disk.rows(segments))
    world.leftover(`${agent} still keeps the text of ${segment}`);

  // A message that woke nobody, or whose turn failed before any request, is shown at the next turn. So each agent gets one.
  for (const [[agent], { ephemeral }] of world.disk.rows(agents)) if (!ephemeral) await host.nudge(agent);
  await world.quiet();
  if (setup.expires) world.observe({ type: 'unexpired', steps: await journalOf(host) });
  void world.stop();
  await world.wait(STOP_TIMEOUT_MS + 1);
}
