import fc from 'fast-check';
import { DeltaJoiner } from '../../adapters/models/join-deltas.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';
import { PROVIDERS, useProvider } from './fixtures.ts';

const sse = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
const chat = (delta, more = {}) => ({ choices: [{ index: 0, delta, finish_reason: null, ...more }] });
const claude = (text, index = 0) => ({ type: 'content_block_delta', index, delta: { type: 'text_delta', text } });
const responses = (delta, item_id = 'a') => ({ type: 'response.output_text.delta', item_id, content_index: 0, delta });

function joined(...chunks) {
  const joiner = new DeltaJoiner(new VirtualClock());
  return chunks.map((chunk) => joiner.write(Buffer.from(chunk))).join('') + joiner.end();
}

test.each([
  ['Chat Completions', (content) => chat({ content })],
  ['Anthropic', claude],
  ['the Responses API', responses],
])('a run of deltas from %s becomes one event', (_, delta) => {
  expect(joined(sse(delta('a'), delta('"b\n'), delta('\ud83d'), delta('\ude00')))).toBe(sse(delta('a"b\n😀')));
});

test.each([
  ['another block', claude('a'), claude('b', 1)],
  ['another item', responses('a'), responses('b', 'other')],
  ['reasoning', chat({ content: 'a' }), chat({ reasoning_content: 'b' })],
  ['reasoning details', chat({ reasoning: 'a' }), chat({ reasoning: 'a', reasoning_details: [{ text: 'a' }] })],
  ['a finish reason', chat({ content: 'a' }), chat({ content: 'b' }, { finish_reason: 'stop' })],
  ['usage', chat({ content: 'a' }), { ...chat({ content: 'b' }), usage: { total_tokens: 1 } }],
  ['an error', chat({ content: 'a' }), { ...chat({ content: 'b' }), error: { message: 'No.' } }],
  ['content in parts', chat({ content: 'a' }), chat({ content: [{ type: 'text', text: 'b' }] })],
])('an event with %s is not joined to the one before', (_, first, second) => {
  expect(joined(sse(first, second))).toBe(sse(first, second));
});

test('data that is not JSON passes as it is, however many lines it has', () => {
  expect(joined(': comment\r\n\r\ndata: one\r\ndata: two\r\n\r\ndata: [DONE]\n\n')).toBe(
    'data: one\ndata: two\n\ndata: [DONE]\n\n',
  );
});

test('text is held for a second at most, and any other event brings it out at once', async () => {
  const clock = new VirtualClock();
  const joiner = new DeltaJoiner(clock);
  const write = (event) => joiner.write(Buffer.from(sse(event)));
  expect([write(claude('a')), write(claude('b'))]).toEqual([sse(claude('a')), '']);
  await clock.advance(999);
  expect(write(claude('c'))).toBe('');
  await clock.advance(1);
  expect([write(claude('d')), write(claude('e'))]).toEqual([sse(claude('bcd')), '']);
  expect(write({ type: 'ping' })).toBe(sse(claude('e'), { type: 'ping' }));
});

test('the text is the same wherever the bytes are cut', () => {
  const texts = fc.array(fc.string({ unit: 'grapheme' }));
  fc.assert(
    fc.property(texts, fc.integer({ min: 1, max: 40 }), (deltas, size) => {
      const bytes = Buffer.from(sse(...deltas.map((text) => claude(text))));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      const events = joined(...chunks).match(/(?<=^data: )[^\n]+/gm) ?? [];
      expect(events.map((data) => JSON.parse(data).delta.text).join('')).toBe(deltas.join(''));
    }),
    { seed: 1 },
  );
});

describe.each(PROVIDERS)('a round from %s', (provider) => {
  const world = useProvider();

  test('is the same whether or not anyone reads its text as it comes', async () => {
    const call = { name: 'read', json: '{"path":"a long enough path"}' };
    const answer = { blocks: [{ think: 'Hm, well.', signature: 's' }, 'Let me look, שלום.', call, ' \n', 'Bye now.'] };
    world.server.answer(answer, answer);
    const deltas = [];
    const watched = await world.infer(provider, { onText: (delta) => deltas.push(delta) });
    expect(deltas.slice(0, 3)).toEqual(['Let ', 'me l', 'ook,']);
    expect(await world.infer(provider)).toEqual(watched);
  });
});
