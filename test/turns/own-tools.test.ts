import { z } from 'zod';
import { tool } from '../../index.ts';
import { call } from '../../testing/index.ts';
import { MINUTE, slowTool, start } from './kit.ts';

const lookup = (run, input = z.object({ city: z.string() })) =>
  tool({ name: 'lookup', description: 'Looks it up.', input, run });

/** What the model gets back for one call. */
async function resultOf(own, input = { city: 'Oslo' }) {
  const t = await start({ agent: { tools: [own] } });
  t.model.script(call('lookup', input), 'Done.');
  await t.room.mention('general');
  await t.clock.advance(0);
  expect(t.traced('host:error')).toEqual([]);
  expect(t.room.lines).toEqual(['general: Done.']);
  const [{ text, isError }] = t.model.requests[1].results;
  return isError ? `error: ${text}` : text;
}

const fail = () => {
  throw new Error('no such city');
};

test('a tool is offered with its schema, and gets parsed arguments and its context', async () => {
  const run = jest.fn(() => 'Cold.');
  const input = z.object({ city: z.string(), days: z.number().default(1) });
  const t = await start({ agent: { tools: [lookup(run, input)] } });
  t.model.script(call('lookup', { city: 'Oslo', days: null }));
  await t.room.mention('general', 'Weather?', { thread: 't1' });
  await t.idle();
  expect(t.model.requests[0].options.tools.find(({ name }) => name === 'lookup')).toMatchObject({
    description: 'Looks it up.',
    inputSchema: { type: 'object', required: ['city'] },
  });
  expect(run.mock.calls).toMatchObject([
    [
      { city: 'Oslo', days: 1 },
      { agentName: 'ada', conversation: { channelId: 'general', threadId: 't1' } },
    ],
  ]);
});

test.each([
  ['a string', () => 'Cold.', 'Cold.'],
  ['an empty string', () => '', '(no output)'],
  ['nothing', async () => {}, 'Done.'],
  ['a JSON value', async () => ({ degrees: -3 }), '{"degrees":-3}'],
  ['parts with isError', () => ({ content: [{ type: 'text', text: 'Closed.' }], isError: true }), 'error: Closed.'],
  ['a throw', fail, 'error: lookup failed: no such city'],
  ['a rejection', async () => fail(), 'error: lookup failed: no such city'],
  ['a rejection with no Error', () => Promise.reject('nope'), 'error: lookup failed: nope'],
  ['a value that has no JSON', () => 1n, 'error: lookup failed: Do not know how to serialize a BigInt'],
])('the model can read %s', async (_, run, expected) => {
  expect(await resultOf(lookup(run))).toBe(expected);
});

test('a result is cut to 24,000 characters', async () => {
  expect(await resultOf(lookup(() => 'x'.repeat(24_001)))).toHaveLength(24_000);
});

test.each([
  ['do not fit', { city: 7 }, 'city: Invalid input: expected string, received number.'],
  ['are not JSON', '{"city": ', 'The arguments are not a JSON object.'],
])('arguments that %s give an error, and the tool is not run', async (_, input, problem) => {
  expect(await resultOf(lookup(fail), input)).toBe(`error: lookup was not run. ${problem}`);
});

test('a schema that throws on its arguments gives an error, and the host goes on', async () => {
  const input = z.object({ city: z.string().transform(fail) });
  expect(await resultOf(lookup(() => 'Cold.', input))).toMatch(/^error: lookup was not run\. .*no such city/);
});

test.each([
  [10 * MINUTE, {}],
  [500, { timeoutMs: 500 }],
])('a tool that hangs is given up after %i ms, and is told so', async (ms, settings) => {
  const slow = slowTool('slow', settings);
  const t = await start({ agent: { tools: [slow.tool] } });
  t.model.script(slow.call, 'Gave up.');
  await t.room.mention('general');
  const { signal } = await slow.reached;
  await t.clock.advance(ms - 1);
  expect(t.model.requests).toHaveLength(1);
  await t.wait(1);
  expect(t.model.requests[1].tail).toBe(`slow gave no result within ${ms} ms. It may still take effect.`);
  expect(signal.aborted).toBe(true);
});

test('an abort reaches the tool, and its late result changes nothing', async () => {
  const slow = slowTool();
  const t = await start({ agent: { tools: [slow.tool] } });
  t.model.script(slow.call);
  await t.room.mention('general');
  const { signal } = await slow.reached;
  await t.host.abort('ada');
  expect(signal.aborted).toBe(true);
  slow.release('LATE');
  await t.play('general');
  expect(t.model.requests[1].results).toEqual([
    { name: 'slow', isError: true, text: 'The call was interrupted, outcome unknown. Check before you repeat it.' },
  ]);
  expect(t.traced('tool:dropped')).toMatchObject([{ tool: 'slow' }]);
});
