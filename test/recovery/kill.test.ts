import { assertReplays, Room, ScriptedModel } from '../../testing/index.ts';
import { newFolder, spawnHost, startHost } from '../store/folders.ts';

const room = new Room();
afterAll(() => room.close());

test('after kill -9 on LevelDB, every acknowledged message is answered and nothing is said twice', async () => {
  const store = newFolder();
  const doomed = spawnHost(store, await room.listen());
  expect(await doomed.said()).toBe('started');
  room.on('channels/publish', async (_, usual) => {
    const receipt = await usual();
    return room.posts.length === 2 ? new Promise(() => {}) : receipt;
  });
  await room.mention('general', 'First?');
  expect(await doomed.said()).toBe('stalled');
  await room.until(() => room.posts.length === 2);
  expect(await room.mention('general', 'Second?')).toMatchObject({ accepted: true });
  expect(await doomed.kill()).toEqual([null, 'SIGKILL']);

  const model = new ScriptedModel().script('Three.');
  const host = await startHost({ store, mcpServers: { chat: { connect: room.connect } }, agents: { ada: { model } } });
  await room.until(() => room.sent('channels/outgoing/complete').length === 2);
  expect(room.lines).toEqual(['general: One.', 'general: Two.', 'general: Three.']);
  expect(room.sent('channels/outgoing/complete').map(({ content }) => content[0].text)).toEqual(['One.', 'Three.']);
  expect(model.requests.map(({ text }) => text.match(/^> .*/gm))).toEqual([['> First?', '> Second?']]);
  expect(await host.drafts()).toMatchObject([{ text: 'Two.', state: 'unconfirmed' }]);
  expect(await assertReplays(host)).toMatchObject({ agents: 1, joinedLate: 0 });
});
