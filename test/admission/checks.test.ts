import { openStore } from '../../index.ts';
import { Room, ScriptedModel } from '../../testing/index.ts';
import { newFolder } from '../store/folders.ts';

/** What `sayso doctor` does, with something said in the room meanwhile. */
async function check(room, say) {
  const { operator, close } = await openStore(
    {
      store: newFolder(),
      mcpServers: { chat: { connect: room.connect } },
      agents: { ada: { model: new ScriptedModel(), forks: false } },
    },
    { ifMissing: 'create' },
  );
  await operator.findings();
  const answer = await say();
  await room.request('ping');
  const [{ unread }] = (await operator.status()).agents;
  await close();
  return { answer, unread };
}

test.each(['mention', 'heartbeat'])('a check takes in no %s, and asks for it again later', async (what) => {
  const room = new Room();
  expect(await check(room, () => (what === 'mention' ? room.mention('general') : room.heartbeat()))).toMatchObject({
    answer: { accepted: false, error: { data: { refusal: 'unavailable', retryable: true } } },
    unread: 0,
  });
});

test('a check keeps a message from an MCPL 0.4 server, which would not send it again', async () => {
  const room = new Room({ manifest: { version: '0.4' } });
  expect(await check(room, () => room.mention('general'))).toMatchObject({ answer: { accepted: true }, unread: 1 });
});

test('a check keeps a message that came as a notification, whose refusal nobody would hear', async () => {
  const room = new Room();
  const notify = () => room.notify('channels/incoming', { messages: [room.message('general', 'Hi')] });
  expect(await check(room, notify)).toMatchObject({ unread: 1 });
});
