// What the connector relies on in a homeserver. Run against a real one, these keep the fake honest.
import { people } from './homeserver.ts';
import { inThread } from './person.ts';

const filter = { room: { timeline: { limit: 3 }, state: { lazy_load_members: true } } };
const bodies = (events) => events.flatMap(({ content }) => content.body ?? []);

async function pair(options = { name: 'garden' }) {
  const [noor, ada] = await people('noor', 'ada');
  const room = await noor.createRoom([ada], options);
  await ada.join(room);
  return { noor, ada, room, since: (await ada.sync({ filter })).next_batch };
}

test('a sync waits for the next event, and has no summary when no member has changed', async () => {
  const { noor, ada, room, since } = await pair();
  const waiting = ada.sync({ since, filter, timeout: 20_000 });
  await noor.say(room, 'One');
  const { timeline, summary } = (await waiting).rooms.join[room];
  expect([bodies(timeline.events), timeline.limited, summary]).toEqual([['One'], false, {}]);
});

test('the gap before a limited timeline can be paged in either direction', async () => {
  const { noor, ada, room, since } = await pair();
  for (const body of 'abcdef') await noor.say(room, body);
  const { timeline } = (await ada.sync({ since, filter })).rooms.join[room];
  expect([bodies(timeline.events), timeline.limited]).toEqual([[...'def'], true]);
  const pages = async (query) => {
    const { chunk, end } = await ada.messages(room, { ...query, limit: 2 });
    return [...bodies(chunk), ...(end ? await pages({ ...query, from: end }) : [])];
  };
  expect(await pages({ dir: 'f', from: since, to: timeline.prev_batch })).toEqual([...'abc']);
  expect(await pages({ dir: 'b', from: timeline.prev_batch, to: since })).toEqual([...'cba']);
});

test('an invitation names its sender, and the joined room comes with what was said before', async () => {
  const [noor, ada] = await people('noor', 'ada');
  const room = await noor.createRoom([ada], { is_direct: true });
  await noor.say(room, 'Early');
  const { rooms, next_batch: since } = await ada.sync({ filter });
  expect(rooms.invite[room].invite_state.events.find((event) => event.state_key === ada.id)).toMatchObject({
    sender: noor.id,
    content: { membership: 'invite', is_direct: true },
  });
  await ada.join(room);
  const { timeline, summary } = (await ada.sync({ since, filter })).rooms.join[room];
  expect([bodies(timeline.events), timeline.limited]).toEqual([['Early'], true]);
  expect(summary).toEqual({ 'm.joined_member_count': 2, 'm.invited_member_count': 0, 'm.heroes': [noor.id] });
});

test('a room that one was removed from is listed as left, and takes no more posts', async () => {
  const { noor, ada, room, since } = await pair();
  await noor.kick(room, ada);
  expect(Object.keys((await ada.sync({ since, filter })).rooms.leave)).toEqual([room]);
  await expect(ada.say(room, 'Hello?')).rejects.toMatchObject({ status: 403, errcode: 'M_FORBIDDEN' });
});

test('a repeated transaction gives the first event, even with another text', async () => {
  const { ada, room } = await pair();
  const send = (body) => ada.send(room, 'm.room.message', { msgtype: 'm.text', body }, 'same');
  expect(await send('One')).toBe(await send('Two'));
  expect(await ada.postsOf(ada, room)).toMatchObject([{ body: 'One' }]);
});

test('an unknown thread and an oversized event are refused', async () => {
  const { ada, room } = await pair();
  await expect(ada.say(room, 'Lost', inThread('$unknown'))).rejects.toMatchObject({ status: 400 });
  await expect(ada.say(room, 'x'.repeat(65_200))).rejects.toMatchObject({ status: 413, errcode: 'M_TOO_LARGE' });
});

test('a redacted event keeps its place and loses its content', async () => {
  const { noor, ada, room, since } = await pair();
  const id = await noor.say(room, 'Oops');
  await noor.redact(room, id);
  const [message, redaction] = (await ada.sync({ since, filter })).rooms.join[room].timeline.events;
  expect([message.content, message.unsigned.redacted_because.type]).toEqual([{}, 'm.room.redaction']);
  expect(redaction.redacts).toBe(id);
});
