import { z } from 'zod';
import { tool } from '../../index.ts';
import { call, httpError, ScriptedModel, stalled } from '../../testing/index.ts';
import { MINUTE, skip, slowTool, start } from '../turns/kit.ts';

const ask = (agent, message = 'How many?') => call('agent_ask', { agent, message });

async function team({ ada, bob } = {}) {
  const model = new ScriptedModel();
  const t = await start({
    agents: { ada: { forks: true, peers: ['bob'], ...ada }, bob: { model, servers: [], peers: ['ada'], ...bob } },
  });
  t.model.otherwise = ({ tail }) => /the reply of the agent bob.*\n> (.*)/.exec(tail)?.[1] ?? [];
  const replied = async (count = 1) => (await t.until(() => t.room.posts.length >= count), t.idle());
  return Object.assign(t, { bob: model, replied });
}

test.each([true, false])(
  'the reply wakes the asker in its thread, once, through a crash (forks: %s)',
  async (forks) => {
    const t = await team({ ada: { forks } });
    t.model.script(ask('bob'), skip);
    t.bob.script(stalled('Hm'), 'Seventeen.');
    await t.room.mention('general', 'SECRET', { thread: 't1' });
    await t.until(() => t.bob.requests.length > 0 && t.traced('turn:ended').length > 0);
    await t.crash();
    await t.restart();
    await t.replied();
    expect([t.room.lines, t.traced('surface:reply')]).toEqual([['general/t1: Seventeen.'], []]);
    expect(t.bob.requests.at(-1).text.match(/How many\?|SECRET/g)).toEqual(['How many?']);
  },
);

test('each asking conversation has its own fork, even of a resident', async () => {
  const t = await team({ bob: { forks: false } });
  t.bob.otherwise = ({ text }) => text.match(/(?<=^> )\w+/gm).join('+');
  for (const [at, [channel, word]] of [
    ['general', 'one'],
    ['ops', 'two'],
    ['general', 'three'],
  ].entries()) {
    await t.play(channel, ask('bob', word), skip);
    await t.replied(at + 1);
  }
  expect(t.room.lines).toEqual(['general: one', 'ops: two', 'general: one+three']);
});

test('a failure wakes the asker once, and a later reply still comes', async () => {
  const t = await team();
  t.bob.script(httpError(401), httpError(401), 'At last.');
  await t.play('general', ask('bob'), skip);
  await t.replied();
  await t.wait(15 * MINUTE);
  expect(t.room.lines).toEqual([expect.stringContaining('It could not answer: HTTP 401'), 'general: At last.']);
});

test('silence is reported too', async () => {
  const t = await team();
  t.bob.script(skip);
  await t.play('general', ask('bob'), skip);
  await t.replied();
  expect(t.room.lines).toEqual(['general: (It ended its turn without a reply.)']);
});

describe('a silence of the other agent', () => {
  const refund = tool({ name: 'refund', description: '', input: z.object({ n: z.number() }), run: () => 'Done.' });
  const guarded = { tools: [refund], toolRules: [{ tools: ['refund'], approvers: ['chat/boss'] }] };
  const replies = (t) => t.room.lines.filter((line) => !line.includes('asks for approval'));

  test('is not reported until the last thing that it waits for has come', async () => {
    const t = await team({ bob: guarded });
    t.bob.script([call('refund', { n: 1 }), call('refund', { n: 2 })], skip, skip, skip);
    await t.play('general', ask('bob'), skip);
    await t.replied(2);
    const seen = [];
    for (const { id } of await t.host.approvals()) {
      await t.restart();
      await t.host.approve(id);
      await t.wait(MINUTE);
      seen.push(replies(t));
    }
    expect(seen).toEqual([[], ['general: (It ended its turn without a reply.)']]);
  });

  test('is reported if what it waited for came within the same turn', async () => {
    const slow = slowTool();
    const t = await team({ bob: { tools: [slow.tool] } });
    t.bob.script([ask('ada'), slow.call], skip);
    t.model.script(ask('bob'), skip, 'Nine.');
    await t.room.mention('general');
    await t.until(() => t.traced('agent:replied').length > 0);
    await t.settle();
    slow.release();
    await t.wait(MINUTE);
    expect(t.bob.requests.at(-1).tail).toContain('> Nine.');
    expect(t.room.lines).toEqual(['general: (It ended its turn without a reply.)']);
  });
});

test.each([
  ['silent tick', (t) => t.room.heartbeat({ silent: true })],
  ['nudge', (t) => t.host.nudge('ada')],
])('each %s begins a new chain', async (_, wake) => {
  const t = await team({ ada: { forks: false } });
  t.model.otherwise = t.bob.otherwise = skip;
  for (let n = 0; n < 17; n++) {
    t.model.script([ask('bob'), skip]);
    await wake(t);
    await t.wait(MINUTE);
  }
  expect(t.traced('agent:asked')).toHaveLength(17);
});

test('a chain ends after 16 messages over all its branches, and a person begins a new one', async () => {
  const t = await team();
  let n = 0;
  const asking =
    (other) =>
    ({ results }) =>
      results.at(-1)?.name === 'agent_ask' ? skip : [ask(other, `${++n}`), ask(other, `${++n}`)];
  [t.model.otherwise, t.bob.otherwise] = [asking('bob'), asking('ada')];
  for (const total of [16, 32]) {
    await t.room.mention('general');
    await t.wait(MINUTE);
    expect(t.traced('agent:asked')).toHaveLength(total);
  }
});

test("the other agent's tools run for the first person, and its approvals are asked where the chain began", async () => {
  const people = [];
  const refund = tool({
    name: 'refund',
    description: '',
    input: z.object({}),
    run: (_, context) => void people.push(...context.people),
  });
  const t = await team({
    bob: { tools: [refund], toolRules: [{ tools: ['refund'], onlyFor: ['chat/noor'], approvers: ['chat/boss'] }] },
  });
  t.bob.script(call('refund'), skip, 'Refunded.');
  await t.play('general', ask('bob'), skip);
  await t.replied();
  const [{ id }] = await t.host.approvals();
  await t.room.mention('general', `approve ${id}`, { author: { id: 'boss', name: 'Boss' } });
  await t.replied(2);
  expect([t.room.lines, people]).toEqual([
    [expect.stringContaining('general: bob asks for approval'), 'general: Refunded.'],
    ['chat/noor'],
  ]);
});

describe("the library's ask, from inside a tool", () => {
  function asking(host, agent, times = 1) {
    async function run() {
      const answers = [];
      while (answers.length < times)
        answers.push(
          await host()
            .ask(agent, 'Well?')
            .catch(({ message }) => message),
        );
      return answers.at(-1);
    }
    return tool({ name: 'consult', description: '', input: z.object({}), run });
  }
  const consulting = ({ results }) => results[0]?.text ?? call('consult');

  test('is refused at once if it would close a circle', async () => {
    const t = await team({
      ada: { tools: [asking(() => t.host, 'bob')] },
      bob: { tools: [asking(() => t.host, 'ada')] },
    });
    t.model.otherwise = t.bob.otherwise = consulting;
    expect(await t.host.ask('ada', 'Go.')).toContain('it is waiting for this very call');
  });

  test('counts in the chain, and one from outside does not', async () => {
    const t = await team({ ada: { tools: [asking(() => t.host, 'bob', 17)] } });
    [t.model.otherwise, t.bob.otherwise] = [consulting, 'Fine.'];
    expect(await t.host.ask('ada', 'Go.')).toContain('16 times');
    expect([t.bob.requests.length, await t.host.ask('bob', 'Well?')]).toEqual([16, 'Fine.']);
  });

  test('does not lend a stranger the authority of the operator', async () => {
    const wipe = tool({ name: 'wipe', description: '', input: z.object({}), run: () => 'Wiped.' });
    const t = await team({
      ada: { tools: [asking(() => t.host, 'bob')] },
      bob: { tools: [wipe], toolRules: [{ tools: ['wipe'], onlyFor: ['chat/boss'] }] },
    });
    t.model.otherwise = consulting;
    t.bob.otherwise = ({ results }) => results[0]?.text ?? call('wipe');
    await t.room.mention('general');
    await t.replied();
    expect(t.room.lines).toEqual([expect.stringContaining('wipe was not run')]);
  });
});

test('an agent with no peers is not offered the tool, and an unknown peer is a mistake', async () => {
  const t = await team({ ada: { peers: [] } });
  await t.play('general', 'Hi.');
  expect(t.model.requests[0].tools).not.toContain('agent_ask');
  await expect(team({ ada: { peers: ['cy'] } })).rejects.toThrow('agents.ada.peers[0]: no agent "cy"');
});

test.each([true, false])(
  'forgetting a person reaches what was passed on from their DM, and their pending calls (forks: %s)',
  async (forks) => {
    const refund = tool({ name: 'refund', description: '', input: z.object({ why: z.string() }), run: () => '' });
    const t = await team({
      ada: { forks, tools: [refund], toolRules: [{ tools: ['refund'], approvers: ['chat/boss'] }] },
    });
    t.bob.script('Marzipan, then.');
    await t.play('dm-noor', [ask('bob', 'Is marzipan in stock?'), call('refund', { why: 'marzipan' })], skip);
    await t.replied(2);
    await t.host.forget({ person: 'chat/noor' });
    await t.wait(25 * 60 * MINUTE);
    const rows = await t.db.iterator().all();
    expect([rows.filter((row) => /marzipan|chat\/noor/i.test(row.join())), await t.host.approvals()]).toEqual([[], []]);
  },
);
