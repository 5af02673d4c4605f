import { MAX_LENGTH } from '../../connectors/matrix/format.ts';
import { Homeserver } from '../../connectors/matrix/homeserver.ts';
import { Sender } from '../../connectors/matrix/sender.ts';
import { VirtualClock } from '../../testing/index.ts';
import { cutOff, down, FaultProxy, html, json, rateLimited, SEND } from './fault-proxy.ts';
import { atEnd, plant } from './garden.ts';

const UPLOAD = /\/upload/;
const FILE = { name: 'beds & paths.csv', mimeType: 'text/csv', bytes: Buffer.from('beans,4') };

/** The clock never moves, so a post that waited for anything would never end. */
async function sending(url?: string) {
  const g = await plant();
  const life = new AbortController();
  atEnd(() => life.abort());
  const homeserver = new Homeserver({ ...g.server, ...(url && { url }) }, new VirtualClock(), life.signal);
  const sender = new Sender(homeserver, g.ada.id);
  return {
    ...g,
    post: (more = {}) => sender.post({ channelId: g.room, threadId: null, text: 'Beans', key: 'a/1', ...more }),
    posted: () => g.noor.postsOf(g.ada, g.room),
  };
}

test.each([
  ['whose answer is cut off', cutOff],
  ['that meets a dropped connection', down],
  ['that meets a 502', html(502)],
  ['that meets an error', json(500, { errcode: 'M_UNKNOWN' })],
])('a post %s is in doubt after one try, and its key makes it appear once', async (_, fault) => {
  const { proxy, post, posted } = await sending();
  proxy.spoil(SEND, fault, 1);
  await expect(post()).rejects.toThrow();
  expect(proxy.matching(SEND)).toHaveLength(1);
  const { messageId } = await post();
  expect(await posted()).toMatchObject([{ id: messageId, body: 'Beans' }]);
});

test.each([
  ['a rate limit', rateLimited(40_000), /limiting the rate/, 40_000],
  ['a rejected token', json(401, { errcode: 'M_UNKNOWN_TOKEN' }), /rejects the token/, undefined],
  ["a proxy's limit on size", html(413), /larger than it takes/, undefined],
])('a post or an upload that meets %s is refused at once', async (_, fault, reason, retryAfterMs) => {
  const { proxy, post } = await sending();
  proxy.spoil(/./, fault);
  for (const more of [{}, { text: '', file: FILE }])
    expect(await post(more)).toEqual({ refused: expect.stringMatching(reason), retryAfterMs });
  expect(proxy.requests).toHaveLength(2);
});

test('a post that could not connect is to be tried again', async () => {
  const closed = new FaultProxy();
  const { post } = await sending(await closed.listen());
  await closed.close();
  expect(await post()).toEqual({ refused: expect.stringContaining('cannot reach'), retryAfterMs: 2000 });
});

test('an upload whose answer is cut off has posted nothing, and is to be tried again', async () => {
  const { proxy, post, posted } = await sending();
  proxy.spoil(UPLOAD, cutOff, 1);
  expect(await post({ text: '', file: FILE })).toMatchObject({ retryAfterMs: 2000 });
  expect(await posted()).toEqual([]);
});

test.each([
  ['text/csv', 'm.file'],
  ['image/png', 'm.image'],
])('a file of type %s is uploaded, and posted once in its thread as an %s', async (mimeType, msgtype) => {
  const { noor, room, post, posted } = await sending();
  const threadId = await noor.say(room, 'Beds');
  const send = () => post({ text: '', threadId, file: { ...FILE, mimeType } });
  expect(await send()).toEqual(await send());
  const posts = await posted();
  expect(posts).toMatchObject([{ msgtype, body: FILE.name, thread: threadId, info: { mimetype: mimeType, size: 7 } }]);
  const stored = await noor.fetch(posts[0].url.replace('mxc://', '/_matrix/client/v1/media/download/'));
  expect([stored.headers.get('content-type')?.split(';')[0], await stored.text()]).toEqual([mimeType, 'beans,4']);
});

test.each([
  ['prose', '*Beans* and peas. ', true],
  ['characters of three bytes', `*豆*${'豆'.repeat(17)}`, true],
  ['characters that HTML escapes', '*a*""""""', false],
  ['control characters', '\u0001', false],
  ['a table', '|a|b|\n|-|-|\n|c|d|\n\n', false],
])('the longest post of %s fits, with its HTML if there is room', async (_, piece, hasHtml) => {
  const { noor, room, post, posted } = await sending();
  const text = ''.padEnd(MAX_LENGTH, piece);
  const threadId = await noor.say(room, 'Beds');
  expect(await post({ text, threadId, replyTo: threadId })).toHaveProperty('messageId');
  const [{ body, formatted_body }] = await posted();
  expect([body === text, formatted_body !== undefined]).toEqual([true, hasHtml]);
});
