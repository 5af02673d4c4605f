import { check, steps } from '../../connectors/slack/setup.ts';
import { openStore } from '../../index.ts';
import { bench, boot, serve } from './bench.ts';
import { failing } from './fake-server.ts';
import { GARDEN } from './fake-slack.ts';

const without = (slack, ...scopes) => (slack.scopes = slack.scopes.filter((scope) => !scopes.includes(scope)));

test('a check of a sound setup finds nothing, opens no socket and reads no message', async () => {
  const b = await bench();
  await b.t.stop();
  b.ask('Q1');
  const before = b.slack.calls.length;
  const agents = { ada: { model: b.model, forks: false } };
  const { operator, close } = await openStore({ store: b.t.db, mcpServers: { slack: b.slack.server }, agents });
  expect(await operator.findings().finally(close)).toEqual([]);
  const methods = b.slack.calls.slice(before).map(({ method }) => method);
  expect([methods, b.slack.connections]).toEqual([['auth.test', 'apps.connections.open', 'users.conversations'], 1]);
  await b.restart();
  expect(b.posts()).toEqual(['A1']);
});

test.each([
  ['token', /rejected the bot token \(invalid_auth\).*OAuth & Permissions/],
  ['appToken', /rejected the app-level token \(invalid_auth\).*connections:write/],
])('a revoked %s is one finding, which does not quote it, and Slack is left alone', async (key, finding) => {
  const slack = await serve();
  slack.tokens[key] = 'another';
  await expect(check(slack.server)).rejects.toThrow(finding);
  const b = await boot(slack);
  await b.t.until(() => JSON.stringify(b.t.traces).includes('rejected'));
  const calls = slack.calls.length;
  await b.t.clock.advance(240_000);
  expect(await b.problems()).toEqual([expect.stringMatching(finding)]);
  expect(slack.calls).toHaveLength(calls);
  expect(JSON.stringify(b.t.traces)).not.toMatch(/made-up|ticket/);
});

test.each([
  [/rejected the bot token/, (slack) => slack.emit({ type: 'app_uninstalled' }, (slack.tokens.token = 'none'))],
  [
    /Socket Mode is turned off/,
    ({ sockets }) => [...sockets][0].send('{"type":"disconnect","reason":"link_disabled"}'),
  ],
])('a running host finds %s', async (finding, change) => {
  const b = await bench();
  change(b.slack);
  await b.t.until(() => finding.test(JSON.stringify(b.t.traces)));
  expect(await b.problems()).toEqual([expect.stringMatching(finding)]);
});

test('missing scopes are one finding, and the rest goes on working', async () => {
  const slack = await serve();
  without(slack, 'groups:read', 'users:read');
  await expect(check(slack.server)).rejects.toThrow(/groups:read.*users:read.*reinstall/);
  const b = await bench({}, slack);
  b.ask('Q1');
  await b.seen();
  expect(b.posts()).toEqual(['A1']);
  expect(await b.problems()).toEqual([expect.stringMatching(/groups:read.*users:read.*reinstall/)]);
});

test.each(['by an event', 'by a refused post', 'while away'])(
  'a removal from a channel, learnt of %s, is one finding until the bot is invited again',
  async (how) => {
    const b = await bench();
    if (how === 'while away') await b.t.stop();
    if (how !== 'by a refused post') b.slack.kick(GARDEN);
    else void b.slack.next('chat.postMessage', failing('not_in_channel'), b.ask('Q1'));
    if (how === 'while away') await b.restart();
    await b.seen();
    if (how === 'by an event') {
      b.slack.dropSockets();
      await b.until(() => b.slack.connections > 1);
      await b.seen();
    }
    expect(await b.problems()).toEqual([expect.stringMatching(/no longer in #garden.*\/invite @ada/)]);
    expect(b.slack.called('chat.postMessage').length).toBeLessThan(2);
    b.slack.invite(GARDEN);
    await b.seen();
    expect(await b.problems()).toEqual([]);
  },
);

test('the steps hold a manifest that is JSON, and a check of good tokens names the bot', async () => {
  const slack = await serve();
  const manifest = JSON.parse(/\{[^]*\}/.exec(steps.join())[0]);
  expect(manifest.oauth_config.scopes.bot).toEqual(slack.scopes);
  expect(await check(slack.server)).toEqual({ name: 'ada', next: [expect.stringContaining('/invite @ada')] });
  expect(slack.connections).toBe(0);
});
