// The operator's calls, on a store in which each conversation has ten messages, an approval, a schedule and a known
// person.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { z } from 'zod';
import { mention } from '../kit/connector.mjs';
import { inParallel, measuredSayso, modelOf, startHost } from '../kit/host.mjs';
import { cpuTimed, median } from '../kit/measure.mjs';

const OVERHEARD = 9;
const BATCH = 100;
const deploy = { name: 'deploy', description: 'Deploys.', input: z.object({}), run: () => 'Deployed.' };

const from = (id, message) => ({ ...message, author: { id, name: id } });

/** The median CPU time of each call, in milliseconds. A call is given the number of its run. */
async function cpuOf(runs, calls) {
  const result = {};
  for (const [name, call] of Object.entries(calls)) {
    const times = [];
    globalThis.gc();
    while (times.length < runs) times.push(await cpuTimed(() => call(times.length)));
    result[name] = median(times);
  }
  return result;
}

async function sendEach(connector, messageIn) {
  for (let first = 0; first < connector.channels.length; first += BATCH)
    await connector.incoming(
      connector.channels.slice(first, first + BATCH).map(({ id }, n) => messageIn(id, first + n)),
    );
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Someone waits in every conversation, since the agent is paused. */
async function whileWaiting(dir, channels, forks) {
  const metricsPort = await freePort();
  const { host, connector, stop } = await startHost(dir, { channels, agent: { forks }, metricsPort });
  await host.pause('ada');
  await sendEach(connector, (id) => mention(id, 'Is anyone there?'));
  assert.equal((await host.status()).waiting.length, channels);
  return cpuOf(3, {
    status: () => host.status(),
    findings: () => host.findings(),
    metrics: async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text(),
  }).finally(stop);
}

export async function operate({ dir, conversations }) {
  const model = modelOf((prompt) => (JSON.stringify(prompt.at(-1)).includes('Deploy!') ? [['deploy', {}]] : ['Done.']));
  const agent = { forks: true, model, tools: [deploy], toolRules: [{ tools: ['deploy'], approvers: ['chat/u1'] }] };
  const { host, connector, options, stop } = await startHost(dir, { channels: conversations, agent });
  const turns = { ended: 0, changed: () => {} };
  host.tracesWithoutTokens$.subscribe(({ type }) => type === 'turn:ended' && turns.changed(++turns.ended));
  const untilTurns = (count) => new Promise((resolve) => (turns.changed = () => turns.ended >= count && resolve())());

  await sendEach(connector, (id) => mention(id, 'Deploy!'));
  await untilTurns(conversations);
  // `everywhere` writes once in every conversation, and `seldom` in ten of them.
  const authorOf = (round, n) => (round === 0 ? 'everywhere' : round === 1 && n < 10 ? 'seldom' : `u${n % 50}`);
  for (let round = 0; round < OVERHEARD; round++)
    await sendEach(connector, (id, n) => from(authorOf(round, n), mention(id, `Remark ${round}.`, 'chat:ambient')));
  const schedule = (n) => host.addSchedule('ada', { to: `c${n}`, inSeconds: 86_400 + n, note: 'Look again.' });
  await inParallel(conversations, BATCH, (n) => Promise.all([schedule(n), host.allow(`chat/known${n}`)]));
  // One conversation is long.
  for (let turn = 0; turn < conversations / 10; turn++) await host.ask('ada', 'And now?', { surface: 'long' });
  const [[newest], approvals, added] = [await host.turns('ada/long'), await host.approvals(), []];
  assert.equal(approvals.length, conversations);

  const library = await cpuOf(5, {
    allow: (run) => host.allow(`chat/new${run}`),
    access: () => host.access(),
    approvals: () => host.approvals(),
    async approve(run) {
      const answered = untilTurns(turns.ended + 1);
      await Promise.all([host.approve(approvals[run].id), answered]);
    },
    schedules: () => host.schedules({ limit: 20 }),
    schedulesOfFork: async () => assert.equal((await host.schedules({ agent: 'ada/c7' })).length, 1),
    addSchedule: async (run) => added.push(await schedule(run)),
    cancelSchedule: (run) => host.cancelSchedule(added[run].id),
    turns: () => host.turns('ada/long', { limit: 20 }),
    undo: () => host.undo('ada/long'),
    checkout: async (run) => (run % 2 ? host.undo('ada/long') : host.checkout('ada/long', newest.id)),
    reload: (run) =>
      host.reload({ ...options, agents: { ada: { ...options.agents.ada, system: `Be brief ${run}.` } } }),
  });
  const forget = await cpuOf(1, {
    channel: () => host.forget('ada/c20'),
    personInTen: () => host.forget({ person: 'chat/seldom' }),
    personInAll: () => host.forget({ person: 'chat/everywhere' }),
  });
  await stop();

  const cpuMs = (...args) => measuredSayso(dir, ...args).cpuS * 1000;
  const command = {
    status: cpuMs('status'),
    approvals: cpuMs('approvals', 'list'),
    schedules: cpuMs('schedules', 'list'),
    undo: cpuMs('undo', 'ada/long'),
    forgetAgent: cpuMs('forget', 'ada', '--yes'),
  };
  const waiting = {
    forks: await whileWaiting(`${dir}/forks`, conversations, true),
    resident: await whileWaiting(`${dir}/resident`, conversations, false),
  };
  return { cpuMs: { library, forget, command, waiting } };
}
