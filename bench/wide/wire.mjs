// Sayso over real sockets on loopback. The other end runs in the same process, and its time counts.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { mention } from '../kit/connector.mjs';
import { heapMb, inParallel, medianMs, startHost } from '../kit/host.mjs';
import { percentile, timed } from '../kit/measure.mjs';
import { instantModel, nextRound } from '../kit/model.mjs';
import { FIRST, PUBLISHED, QUESTION, SECOND, TOOL } from '../standard/turn.mjs';

const TOKENS_PER_SECOND = 50;

/** From a round's last part leaving the model to its publish reaching the connector. */
export async function publishLatency({ dir, agents = 100, seconds = 20 }) {
  const endedAt = new Map();
  let calls = 0;
  async function* paced(prompt) {
    const channelId = /chat \/ (c\d+)/.exec(JSON.stringify(prompt[1]))[1];
    for (const part of nextRound(prompt, `call_${++calls}`)) {
      if (part.type === 'text-delta') await sleep(1000 / TOKENS_PER_SECOND);
      yield part;
    }
    endedAt.set(channelId, performance.now());
  }
  const model = { ...instantModel(), doStream: async ({ prompt }) => ({ stream: ReadableStream.from(paced(prompt)) }) };
  const { connector, stop } = await startHost(dir, { channels: agents, wire: true, agent: { model, forks: true } });

  const pauses = [];
  const collections = new PerformanceObserver((list) => pauses.push(...list.getEntries()));
  collections.observe({ entryTypes: ['gc'] });
  const latencies = [];
  const warmAt = performance.now() + 5000;
  connector.onPublish = ({ channelId }) => {
    if (performance.now() > warmAt) latencies.push(performance.now() - endedAt.get(channelId));
  };
  await inParallel(agents, agents, async (agent) => {
    await sleep((agent / agents) * 1700);
    while (performance.now() < warmAt + seconds * 1000)
      assert.deepEqual(await connector.ask(`c${agent}`, QUESTION), PUBLISHED);
  });
  collections.disconnect();
  await stop();
  const pausesMs = pauses.filter(({ startTime }) => startTime > warmAt).map(({ duration }) => duration);
  return {
    publishes: latencies.length,
    p50Ms: percentile(latencies, 0.5),
    p99Ms: percentile(latencies, 0.99),
    gcPausesPerSecond: pausesMs.length / seconds,
    gcPauseMs: percentile(pausesMs, 0.5),
  };
}

/** Ambient messages in batches of 50, each sent when the one before is acknowledged. */
export async function flood({ dir, messages = 1_000_000 }) {
  const { host, connector, stop } = await startHost(dir, { channels: 50, wire: true });
  const send = async (count) => {
    for (let sent = 0; sent < count; sent += 50) {
      const batch = connector.channels.map(({ id }) =>
        mention(id, `Remark ${sent} about the weather.`, 'chat:ambient'),
      );
      assert.ok((await connector.incoming(batch)).results.every(({ accepted }) => accepted));
    }
  };
  const early = await timed(() => send(messages / 10));
  const heapAtTenthMb = heapMb();
  const late = await timed(() => send(messages * 0.9));
  const result = { perSecond: (messages * 1000) / (early + late), heapAtTenthMb, heapAtEndMb: heapMb() };
  assert.equal((await host.status()).agents[0].unread, messages);
  await stop();
  return result;
}

function* anthropicEvents(calls, id) {
  const block = (index, start, deltas) => [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
  yield { type: 'message_start', message: { id, model: 'instant', usage: { input_tokens: 100 } } };
  yield* block(
    0,
    { type: 'text', text: '' },
    (calls ? FIRST : SECOND).map((text) => ({ type: 'text_delta', text })),
  );
  const input = { type: 'input_json_delta', partial_json: JSON.stringify(TOOL.input) };
  if (calls) yield* block(1, { type: 'tool_use', id, name: TOOL.name, input: {} }, [input]);
  yield {
    type: 'message_delta',
    delta: { stop_reason: calls ? 'tool_use' : 'end_turn' },
    usage: { output_tokens: 40 },
  };
  yield { type: 'message_stop' };
}

/** The standard turn through the Anthropic provider and a WebSocket, early and late in one conversation. */
export async function httpModel({ dir }) {
  let requests = 0;
  const server = createServer(async (request, response) => {
    const calls = (await json(request)).messages.at(-1).content[0].type !== 'tool_result';
    const events = Array.from(
      anthropicEvents(calls, `id_${++requests}`),
      (event) => `data: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model = {
    provider: 'anthropic',
    id: 'claude-sonnet-4-6',
    apiKey: 'made-up',
    baseURL: `http://127.0.0.1:${server.address().port}`,
  };
  const { connector, stop } = await startHost(dir, { channels: 301, wire: true, agent: { model, forks: true } });
  const turn = async (channel) => assert.deepEqual(await connector.ask(`c${channel}`, QUESTION), PUBLISHED);
  await inParallel(300, 1, (channel) => turn(channel + 1));
  const turn10Ms = await medianMs(20, () => turn(0));
  await inParallel(270, 1, () => turn(0));
  const turn300Ms = await medianMs(20, () => turn(0));
  await stop();
  return { turn10Ms, turn300Ms };
}
