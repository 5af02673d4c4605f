// What a user's tests do. Each runner gets a copy, and must pass all of it.
import { strict as assert } from 'node:assert';
import { existsSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError, createHost, exportLog, tool, why } from 'sayso';
import { connector } from 'sayso/connector';
import { assertReplays, call, createTestHost, Room, ScriptedModel } from 'sayso/testing';
import { serveVisualiser } from 'sayso/visualiser';
import { z } from 'zod';

const weather = tool({
  name: 'weather',
  description: 'The weather in a city.',
  input: z.object({ city: z.string() }),
  run: ({ city }) => `Sunny in ${city.toUpperCase()}.`,
});

test('a turn calls a tool and answers, and its log replays', async () => {
  const { host, room, model, idle, stop } = await createTestHost({ agent: { tools: [weather] } });
  model.script(call('weather', { city: 'Oslo' }), ({ results }) => results[0]!.text);
  await room.mention('general');
  await idle();
  assert.deepEqual(room.lines, ['general: Sunny in OSLO.']);
  const log = join(mkdtempSync('log-'), 'log.jsonl');
  await exportLog(host, log);
  await stop();
  await assertReplays(log);
});

test('a Python script calls a tool', async () => {
  const { room, model, until, stop } = await createTestHost({ agent: { codeExecution: true, tools: [weather] } });
  model.script(call('code_execution', { code: 'print(6 * 7, await weather({"city": "Oslo"}))' }), ({ results }) =>
    results[0]!.text.trim(),
  );
  await room.mention('general');
  await until(() => room.lines.length);
  await stop();
  assert.match(room.lines[0]!, /42 Sunny in OSLO\./);
});

test("a connector's message is answered on a LevelDB store, whose journal replays", async () => {
  const store = mkdtempSync('store-');
  const posts: string[] = [];
  const garden = connector({
    name: 'garden',
    connect: () => ({
      channels: () => [{ id: 'garden', label: '#garden' }],
      listen: ({ deliver }) =>
        deliver(
          [{ channelId: 'garden', id: 'm1', author: { id: 'u', name: 'U' }, text: 'Water?', tags: ['chat:mention'] }],
          1,
        ),
      publish: async ({ text }) => ({ messageId: `p${posts.push(text)}` }),
    }),
  });
  const model = new ScriptedModel().script('Yes.');
  const host = createHost({ store, mcpServers: { garden: { connect: garden } }, agents: { ada: { model } } });
  const idle = new Promise((resolve) => host.traces$.subscribe(({ type }) => type === 'agent:idle' && resolve(type)));
  await host.start();
  await idle;
  assert.equal((await why(host, 'm1')).length, 1);
  await assertReplays(host);
  await host.stop();
  assert.deepEqual(posts, ['Yes.']);
  assert.ok(existsSync(join(store, 'CURRENT')));
});

test('a host dials a WebSocket, and the visualiser serves its page', async () => {
  const room = new Room();
  const model = new ScriptedModel();
  const mcpServers = { chat: { url: await room.listen() } };
  const host = createHost({ store: mkdtempSync('store-'), mcpServers, agents: { ada: { model } } });
  await host.start();
  await room.ready();
  const visualiser = await serveVisualiser(host);
  const page = await (await fetch(visualiser.url)).text();
  await visualiser.close();
  await host.stop();
  await room.close();
  assert.match(page, /main\.js/);
});

test("a provider's package loads and streams", async () => {
  const model = {
    provider: 'anthropic',
    id: 'm',
    apiKey: 'made-up-key-0123',
    baseURL: process.env.PROVIDER_URL!,
  } as const;
  const { host, stop } = await createTestHost({ agent: { model } });
  assert.equal(await host.ask('ada', 'Hello?'), 'Hi.');
  await stop();
});

test('the entry points share their classes', async () => {
  // @ts-expect-error There is no such mode, which a type that had decayed to `any` would not show.
  await assert.rejects(createTestHost({ agent: { proseRouting: 'loud' } }), ConfigError);
});

test('a program asks at the same time, gets a typed answer and a stream, posts, wakes and reads the past', async () => {
  const { host, model, room, idle, stop } = await createTestHost();
  model.script('One.', '{"total": 2}', 'Three.', 'Woken.');
  const output = z.object({ total: z.number() });
  const [first, { total }] = await Promise.all([host.ask('ada', 'First?'), host.ask('ada', 'Total?', { output })]);
  const said: string[] = [];
  for await (const event of host.stream('ada', 'Third?')) if (event.type === 'text') said.push(event.text);
  const [{ agent }] = await host.conversations('ada');
  assert.deepEqual([first, total + 1, said, (await host.history(agent)).length], ['One.', 3, ['Three.'], 6]);
  await host.post('ada', 'Posted.', { to: '#ops' });
  await host.wake('ada', 'Say something.', { to: '#general' });
  await idle();
  assert.deepEqual(room.lines, ['ops: Posted.', 'general: Woken.']);
  await stop();
});
