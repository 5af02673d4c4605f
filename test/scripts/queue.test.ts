import { Scripts } from '../../actors/agent/scripts.ts';
import { textOf } from '../../protocol/messages.ts';
import { VirtualClock } from '../../testing/index.ts';

const caller = { roundId: null, callId: 0, people: [], signal: new AbortController().signal };
const echoing = { alive: true, run: async ({ code }) => ({ status: 'ok', exitCode: 0, stdout: code }) };

const scriptsWith = (interpreter) =>
  new Scripts(
    { clock: new VirtualClock(), interpreter, scriptTools: () => [], routingTools: () => [] },
    { timeLimitMs: 1000, idleReclaimMs: 1000 },
  );

test('a script that comes before the parser has loaded, as an approved one can, waits for it', async () => {
  const { content } = await scriptsWith(() => echoing).run('first', undefined, caller);
  expect(textOf(content)).toContain('first');
});

test('a script whose interpreter throws does not fail the later ones', async () => {
  const interpreter = jest.fn(() => echoing);
  interpreter.mockImplementationOnce(() => {
    throw new Error('No sandbox is free.');
  });
  const scripts = scriptsWith(interpreter);
  await scripts.loading;
  await expect(scripts.run('first', undefined, caller)).rejects.toThrow('No sandbox is free.');
  expect(textOf((await scripts.run('second', undefined, caller)).content)).toContain('second');
});
