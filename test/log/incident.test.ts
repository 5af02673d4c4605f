import { existsSync, writeFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { z } from 'zod';
import { testSource } from '../../cli/as-test/test-source.ts';
import { redactRecording } from '../../journal/incident/redact-recording.ts';
import { namesIn, rulesOf } from '../../testing/incident-config.ts';
import { call, httpError, playIncident, refusal, Room, stalled } from '../../testing/index.ts';
import { asJson, useRecorder } from './record.ts';

const { path, start } = useRecorder();

const never = () => {
  throw new Error('The real thing was used.');
};
const configOf = (agent = {}) => ({
  store: path('never-made'),
  mcpServers: { chat: { connect: never } },
  agents: { ada: { model: { doStream: never }, forks: false, ...agent } },
});
const ask = (t, channel = 'general', options = {}) =>
  t.room.mention(channel, 'Marzipan?', { messageId: 'asked', ...options });
const texts = ({ posted }) => posted.map(({ to, text }) => `${to}: ${text}`);

/** #ops asks while the model is still writing its first round for #general. */
async function interrupted(t, ...later) {
  let release;
  t.model.script(() => new Promise((resolve) => (release = resolve)), ...later);
  await ask(t);
  await t.model.requested();
  await t.clock.advance(4000);
  await t.room.mention('ops', 'Quince?');
  await t.clock.advance(4000);
  release(call('chat--read'));
  await t.idle();
}

const LONG = 'Pineapple '.repeat(200).trim();
const refund = { name: 'refund', description: 'Refunds.', input: z.object({}), run: () => 'Damson' };

const SCENES = {
  'an answer in a thread, by a fork': [
    { forks: true },
    (t) => t.play(['Pineapple.\n\nDamson.'], () => ask(t, 'general', { thread: 'orchard' })),
    ['chat/general~orchard: Pineapple.\n\nDamson.'],
  ],
  'envelopes, a bounce and its repair': [
    { proseRouting: 'explicit' },
    (t) =>
      t.play(['>>#ops Pineapple.\n>>#nowhere Damson.', ['>>@noor {{unsent}}', call('chat--read')], call('skip_reply')]),
    ['chat/ops: Pineapple.', 'chat/dm-noor: Damson.'],
  ],
  'a long publish by tool': [
    {},
    (t) => t.play([call('channel_publish', { channelId: 'general', content: LONG })]),
    [`chat/general: ${LONG}`],
  ],
  'a send that silences the answer': [
    {},
    (t) => t.play([call('chat--send_message', { channelId: 'ops', content: 'Quince.' }), 'Pineapple.']),
    ['chat/general: (apology: failed)'],
  ],
  'a send that fails, and so does not': [
    {},
    (t) => t.play([call('chat--send_message', { channelId: 'orchard', content: 'Quince.' }), 'Pineapple.']),
    ['chat/general: Pineapple.'],
  ],
  "a tool of the user's": [
    { tools: [refund] },
    (t) => t.play([call('refund', { account: 4711 }), 'Pineapple.']),
    ['chat/general: Pineapple.'],
  ],
  'calls that the real tools refuse': [
    { tools: [{ ...refund, input: z.object({ sum: z.number() }) }] },
    (t) => t.play([[call('refund'), call('chat--orchard'), call('quince')], 'Pineapple.']),
    ['chat/general: Pineapple.'],
  ],
  'a tool whose name a provider would refuse': [
    {},
    async (t) => {
      t.room.setTool('orchard.list', () => 'Damson');
      await t.settle();
      await t.play([call('chat--orchard_list'), 'Pineapple.']);
    },
    ['chat/general: Pineapple.'],
  ],
  'an approval': [
    { tools: [refund], toolRules: [{ tools: ['refund'], approvers: ['chat/boss'] }] },
    async (t) => {
      await t.play([call('refund'), 'Pineapple.']);
      await t.clock.advance(60_000);
      await t.play(['Damson.'], async () => t.host.approve((await t.host.approvals())[0].id));
    },
    ['chat/general: (approval request)', 'chat/general: Pineapple.', 'chat/general: Damson.'],
  ],
  'a chosen silence': [{}, (t) => t.play(['NO_REPLY']), []],
  'a refused post': [
    {},
    (t) => (t.room.failNextPublish('refuse'), t.play(['Pineapple.', 'Damson.'])),
    ['chat/general: Damson.'],
  ],
  'a doubtful receipt': [{}, (t) => (t.room.failNextPublish('wrong-echo'), t.play(['Pineapple.'])), []],
  'a provider that fails once': [
    {},
    async (t) => {
      t.model.script(httpError(503), 'Pineapple.');
      await ask(t);
      await t.clock.advance(0);
      await t.clock.advance(2000);
      await t.idle();
    },
    ['chat/general: Pineapple.'],
  ],
  'a refusal': [{}, (t) => t.play([refusal('Pineapple')]), ['chat/general: (apology: failed)']],
  'an abort': [
    {},
    async (t) => {
      t.model.script(stalled('Pineapple'));
      await ask(t);
      await t.model.requested();
      await t.play([], () => t.host.abort('ada'));
    },
    [],
  ],
  'a message that wakes nobody': [{}, (t) => t.play([], () => ask(t, 'general', { addressed: false })), []],
  'a rival in mid-turn, and a resend of the draft': [
    {},
    (t) =>
      interrupted(
        t,
        ['Pineapple.', call('chat--read')],
        () => {
          const { draftIds } = t.traced('prose:drafts-held')[0];
          return call('drafts', { action: 'resend', draftIds, destination: '#general' });
        },
        call('skip_reply'),
      ),
    ['chat/general: Pineapple.'],
  ],
};

test.each(Object.keys(SCENES))('an incident with %s plays as it happened, redacted or not', async (name) => {
  const [agent, act, expected] = SCENES[name];
  const t = await start({ agent: { apologies: {}, ...agent } });
  await act(t);
  const recording = asJson(await t.host.incident('asked'));
  expect(texts(recording.outcome)).toEqual(expected);
  expect(t.room.posts.length).toBeGreaterThanOrEqual(expected.length);

  const config = configOf({ ...agent, tools: agent.tools?.map((tool) => ({ ...tool, run: never })) });
  expect(await playIncident(recording.incident, config)).toEqual(recording.outcome);
  expect(existsSync(config.store)).toBe(false);

  const redacted = asJson(redactRecording(recording, namesIn(await rulesOf(config))));
  expect(await playIncident(redacted.incident, config)).toEqual(redacted.outcome);
  expect(JSON.stringify(redacted)).not.toMatch(
    /marzipan|pineapple|damson|quince|forty-two|noor|general|ops|orchard|nowhere|asked|account|:4711/i,
  );
});

test('an incident leaves out the work before and after it', async () => {
  const t = await start();
  await t.play(['Before.'], () => t.room.mention('general'));
  await t.room.say('ops', 'Chatter.');
  await t.play(['During.']);
  await t.play(['After.'], () => t.room.mention('general'));
  const { incident } = await t.host.incident('asked');
  expect(JSON.stringify(incident)).not.toMatch(/Before|Chatter|After|ops/);
  expect(incident.events).toMatchObject([
    { heard: [{ id: 'asked' }] },
    { round: ['During.'] },
    { receipt: 'delivered' },
  ]);
});

test('forks, wake rules and tool rules each change how an incident ends', async () => {
  const t = await start();
  await interrupted(t, 'Pineapple.', 'Damson.');
  const { incident, outcome } = await t.host.incident('asked');
  expect(texts(outcome).join()).not.toContain('Pineapple');
  const play = (agent) => playIncident(incident, configOf(agent));

  expect(texts(await play({ forks: true })).join()).toMatch(/Pineapple.*Damson/);
  expect(await play({ wake: [{ behavior: 'store' }] })).toEqual({ posted: [], called: [] });
  expect((await play({ wake: [{ behavior: { debounceMs: 600_000 } }] })).called).toEqual(['chat--read']);
  expect((await play({ toolRules: [{ tools: ['chat--read'], onlyFor: ['chat/boss'] }] })).called).toEqual([]);
});

test('a recorded script is not run, and the calls that it made are made again', async () => {
  const marker = path('ran');
  const code = `open(${JSON.stringify(marker)}, "w")\nawait tools["chat--read"]()`;
  const interpreter = () => ({
    alive: true,
    close: async () => {},
    run: async (script) => ({ status: 'ok', exitCode: 0, stdout: await script.call('chat--read', {}), stderr: '' }),
  });
  const t = await start({ interpreter, agent: { codeExecution: true } });
  await t.play([call('code_execution', { code }), 'Pineapple.']);
  const { incident, outcome } = await t.host.incident('asked');
  expect(outcome.called).toEqual(['chat--read']);
  expect(await playIncident(incident, configOf({ codeExecution: true }))).toEqual(outcome);
  expect(existsSync(marker)).toBe(false);
  const redacted = redactRecording({ incident, outcome, leftOut: [] }, ['ada', 'chat']);
  expect(redacted.incident.events[1].round[0].input.code).toBe(`await tools["${redacted.outcome.called[0]}"]()`);
});

test('a config file needs no secret, and none of the files or programs that it names', async () => {
  const t = await start();
  await t.play(['Pineapple.']);
  const { incident, outcome } = await t.host.incident('asked');
  const model = { provider: 'anthropic', id: 'm', apiKey: '${SAYSO_NOT_SET}' };
  const ada = {
    model,
    fallbackModels: [model],
    systemFile: 'no.md',
    toolsFrom: ['no.mjs'],
    servers: ['chat', 'files'],
  };
  const mcpServers = { chat: { url: '${SAYSO_NOT_SET}', token: '${SAYSO_NOT_SET}' }, files: { command: './missing' } };
  const agents = { ada: { ...ada, peers: ['bob'] }, bob: { model, servers: ['chat'] } };
  writeFileSync(path('sayso.json'), JSON.stringify({ store: '${SAYSO_NOT_SET}', mcpServers, agents }));
  expect(await playIncident(incident, path('sayso.json'))).toEqual(outcome);
});

test('a server of any name plays, redacted or not', async () => {
  const room = new Room({ tools: { read: () => 'Damson' } });
  const t = await start({ mcpServers: { 'my.slack': { connect: room.connect } } });
  await t.play([call('my_slack--read'), 'Pineapple.'], () => ask({ room }));
  const recording = asJson(await t.host.incident('asked'));
  expect(recording.outcome).toEqual({
    posted: [{ to: 'my.slack/general', text: 'Pineapple.' }],
    called: ['my.slack--read'],
  });
  const config = { ...configOf(), mcpServers: { 'my.slack': { connect: never } } };
  for (const { incident, outcome } of [recording, redactRecording(recording, namesIn(await rulesOf(config)))])
    expect(await playIncident(incident, config)).toEqual(outcome);
});

test('mistakes are named', async () => {
  const t = await start({ agents: { ada: {}, bob: {} } });
  t.model.otherwise = 'Here.';
  await t.play([]);
  await expect(t.host.incident('other')).rejects.toThrow('No agent\'s journal has a message with the id "other"');
  await expect(t.host.incident('asked')).rejects.toThrow('Choose with --agent: ada, bob.');
  const { incident } = await t.host.incident('asked', 'ada');
  await expect(playIncident({ ...incident, agent: 'bob' }, configOf())).rejects.toThrow('no agent "bob"');
  await expect(playIncident(incident, { ...configOf(), mcpServers: {} })).rejects.toThrow('no server "chat"');
  await expect(playIncident(incident, configOf({ forkz: true }))).rejects.toThrow('agents.ada.forkz: unknown key');
  await expect(playIncident({ ...incident, events: [{ at: 0 }] }, configOf())).rejects.toThrow('events[0]');
});

test('hostile text is data in the written file, wherever it stands', async () => {
  const hostile = '"\'`${hit()}`); hit(); //\\\n*/ hit() /*\u2028hit()\u202e\u0000</script>$& @jest-environment x';
  const input = JSON.parse(`{"__proto__":{"a":1},${JSON.stringify(hostile)}:${JSON.stringify(hostile)}}`);
  const t = await start({ room: { channels: [{ id: hostile, label: hostile }], tools: { read: () => hostile } } });
  await t.play([[call('chat--read', input)], hostile], () =>
    t.room.mention(hostile, hostile, { messageId: hostile, author: hostile, thread: hostile }),
  );
  const recording = asJson(await t.host.incident(hostile));
  expect(recording.outcome.posted).toHaveLength(1);
  const source = testSource(recording, hostile, hostile, 'commonjs');
  expect(source).not.toMatch(/[^\n -~]/);

  const hit = jest.fn();
  const play = jest.fn(async () => ({}));
  const expected = [];
  let run;
  runInNewContext(source, {
    hit,
    require: () => ({ playIncident: play }),
    test: (_, body) => (run = body),
    expect: () => ({ toEqual: (value) => expected.push(value) }),
  });
  await run();
  expect(hit).not.toHaveBeenCalled();
  expect(JSON.stringify(play.mock.calls)).toBe(JSON.stringify([[recording.incident, hostile]]));
  expect(JSON.stringify(expected)).toBe(JSON.stringify([recording.outcome.posted, recording.outcome.called]));
  expect(await playIncident(recording.incident, configOf())).toEqual(recording.outcome);
});
