import { logTraces } from '../../cli/log-traces.ts';
import { createTestHost } from '../../testing/index.ts';

function logged(traces) {
  const lines = [];
  traces.forEach(logTraces((line) => lines.push(line.slice('00:00:00 '.length))));
  return lines;
}

test('the log gives the id of each message that wakes, and of the first that does not', async () => {
  const { room, idle, traced, stop } = await createTestHost();
  await room.say('general', 'Lunch?');
  await room.say('general', 'Anyone?');
  await room.mention('ops');
  await idle();
  expect(logged(traced('gate:decision'))).toEqual([
    expect.stringMatching(/^Message m1 in #general .* is stored, and does not wake ada\./),
    'Message m3 in #ops (chat / ops) wakes ada.',
  ]);
  await stop();
});

test('a server that keeps dying in the same way fills the log no further, until it has been up', () => {
  const of = (type, more) => ({ type: `mcpl:server-${type}`, timestamp: 0, serverId: 'chat', ...more });
  const said = of('diagnostic', { text: 'no module' });
  const died = of('disconnected', { reason: 'exited' });
  expect(logged([died, said, died, said, died, of('connected'), said, said, died])).toEqual([
    'Server chat is down: exited',
    'Server chat: no module',
    'Server chat is connected.',
    'Server chat: no module',
    'Server chat: no module',
    'Server chat is down: exited',
  ]);
});
