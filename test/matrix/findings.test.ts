import { openStore } from '../../index.ts';
import { html, json } from './fault-proxy.ts';
import { garden, plant } from './garden.ts';

/** What `sayso doctor` finds, on the store of a host that has stopped. */
async function doctor(g) {
  await g.t.stop();
  const { operator, close } = await openStore({
    store: g.t.db,
    mcpServers: { matrix: g.server },
    agents: { ada: { model: g.model, forks: false } },
  });
  try {
    return await operator.findings();
  } finally {
    await close();
  }
}

/** All that a host says of a connection that fails, with these settings. */
async function verdict(g, changes) {
  await g.boot(changes);
  await g.t.until(() => g.complaints.length);
  const findings = await g.t.host.findings();
  return { problems: findings.map(({ problem }) => problem), all: JSON.stringify([findings, g.t.traces]) };
}

test('a sound setup has no finding', async () => {
  expect(await doctor(await garden())).toEqual([]);
});

test('a check takes in no message and accepts no invitation, and the next start does both', async () => {
  const g = await garden();
  await g.t.stop();
  await g.ask('Q1');
  const room = await g.noor.createRoom([g.ada], { name: 'shed' });
  const before = g.proxy.requests.length;
  await doctor(g);
  expect(g.proxy.requests.slice(before).filter(({ line }) => /since=|^P/.test(line))).toEqual([]);
  expect(await g.ada.rooms()).toEqual([g.room]);
  await g.t.restart();
  expect(await g.answers(1)).toEqual(['A1']);
  await g.joined(room);
});

test('a check names an encrypted room, and posts nothing there', async () => {
  const g = await garden();
  await g.t.stop();
  await g.noor.setState(g.room, 'm.room.encryption', { algorithm: 'm.megolm.v1.aes-sha2' });
  expect(await doctor(g)).toMatchObject([{ problem: expect.stringMatching(/#garden .* is encrypted/) }]);
  expect(await g.noor.postsOf(g.ada, g.room)).toEqual([]);
});

test('an account that is in no room and knows nobody is no finding, since an invitation says how to get in', async () => {
  const g = await plant();
  await g.ada.leave(g.room);
  await g.start({ allowFrom: [] });
  expect(await g.t.host.findings()).toEqual([]);
  await g.noor.invite(g.room, g.ada);
  expect(await g.t.until(() => g.t.traced('access:requested')[0])).toMatchObject({ person: `matrix/${g.noor.id}` });
});

test('a bad token is named, and not shown', async () => {
  const { problems, all } = await verdict(await plant(), { token: 'syt_made_up_secret' });
  expect(problems).toEqual([expect.stringMatching(/rejects the token.*"token"/)]);
  expect(all).not.toContain('made_up_secret');
});

test('a token that no header can hold is refused at the start, and not shown', async () => {
  const g = await plant();
  const { message } = await g.boot({ token: 'syt_made_up\nsecret' }).catch((error) => error);
  expect(message).toContain('mcpServers.matrix.token');
  expect(message).not.toMatch(/made_up|secret/);
});

test('a token that the homeserver repeats in an error is not shown', async () => {
  const g = await plant();
  g.proxy.spoil(/./, json(403, { errcode: 'M_FORBIDDEN', error: `${g.ada.token} is locked out` }));
  const { problems, all } = await verdict(g);
  expect(problems).toEqual([expect.stringContaining('is locked out')]);
  expect(all).not.toContain(g.ada.token);
});

test.each([
  ['has the API path in it', (g) => ({ url: `${g.server.url}/_matrix/client` })],
  ['is that of a web client', (g) => g.proxy.spoil(/./, html(200))],
  ['is that of a web site', (g) => g.proxy.spoil(/./, html(404))],
])('a URL that %s is named', async (_, mistake) => {
  const g = await plant();
  expect((await verdict(g, mistake(g))).problems).toEqual([expect.stringContaining('Check "url"')]);
});
