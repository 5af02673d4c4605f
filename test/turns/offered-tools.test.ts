import { call } from '../../testing/index.ts';
import { startAsShipped } from '../start.ts';

const argumentsOf = (request, tool) =>
  Object.keys(request.options.tools.find(({ name }) => name === tool).inputSchema.properties);

test('a fork is shown no way to name another place, and the host adds under 2,600 bytes to its request', async () => {
  const t = await startAsShipped();
  t.model.otherwise = 'Yes.';
  await t.room.mention('general');
  await t.idle();
  const [request] = t.model.requests;
  expect(request.tools.filter((name) => /^channel_(list|open|close)$/.test(name))).toEqual([]);
  expect(argumentsOf(request, 'channel_publish')).toEqual(['content', 'replyTo', 'files']);
  const builtIn = request.options.tools.filter(({ name }) => !name.includes('--'));
  expect(request.system.length + JSON.stringify(builtIn).length).toBeLessThan(2600);
});

test('a tool that is not shown still runs, and is shown whole if allowedTools names it', async () => {
  const t = await startAsShipped();
  t.model.script(call('channel_list'), 'Yes.', 'Yes.');
  await t.room.mention('general');
  await t.idle();
  expect(t.model.requests[1].results).toMatchObject([{ isError: false, text: expect.stringContaining('#general') }]);
  await t.restart({ agent: { allowedTools: ['channel_list', 'drafts'] } });
  await t.room.mention('general');
  await t.idle();
  expect(t.model.requests[2].tools).toEqual(['channel_list', 'drafts']);
  expect(argumentsOf(t.model.requests[2], 'drafts')).toContain('offset');
});
