/** The connector against `emulate`, which others have written from Slack's docs. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { atEnd, bench, reporting, serve } from './bench.ts';
import { cut, FakeServer } from './fake-server.ts';
import { TOKENS } from './fake-slack.ts';

const PERSON = 'xoxp-made-up';
const seed = {
  users: [{ name: 'noor' }],
  oauth_apps: [{ name: 'ada', client_id: '1', client_secret: 'made-up', redirect_uris: [], bot_name: 'ada' }],
  tokens: [
    { token: TOKENS.token, user: 'ada', type: 'bot' },
    { token: PERSON, user: 'noor', type: 'user' },
  ],
};
const START = `
  const { createEmulator } = await import('emulate');
  await createEmulator(JSON.parse(process.argv[1]));
  process.stdin.resume().on('end', () => process.exit());
  console.log('ready');`;

/** Passes every request on, and adds what the emulator lacks: Socket Mode, and the list of one user's channels. */
class Front extends FakeServer {
  /** The emulator has them, so a test waits for a catch-up by what that brings. */
  channels = [];

  get server() {
    return { platform: 'slack', url: `${this.url}/api`, ...TOKENS };
  }

  async start() {
    const spare = await new FakeServer().listen();
    await spare.close();
    this.root = spare.url;
    const port = Number(new URL(spare.url).port);
    const options = { service: 'slack', hostname: '127.0.0.1', port, baseUrl: this.url, seed: { slack: seed } };
    const child = spawn(process.execPath, ['--input-type=module', '-e', START, JSON.stringify(options)], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    atEnd(() => child.kill());
    await once(child.stdout, 'data');
  }

  async call(method, args, token = PERSON) {
    const request = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: new URLSearchParams(args) };
    const answer = await (await fetch(`${this.root}/api/${method}`, request)).json();
    expect(answer).toMatchObject({ ok: true });
    return answer;
  }

  async say(channel, text, more) {
    const { message } = await this.call('chat.postMessage', { channel, text, ...more });
    this.push({ ...message, channel, event_ts: message.ts });
    return message.ts;
  }

  async answer({ method, token, args, body, type }) {
    // Its ids have whole seconds and a count, so the date is given as a second earlier.
    const date = new Date(Date.now() - 1000).toUTCString();
    if (method === 'apps.connections.open') return { json: { ok: true, url: this.ticket() } };
    if (method === 'users.conversations') {
      const json = await this.call('conversations.list', args, token);
      return {
        headers: { date },
        json: { ...json, channels: json.channels.filter(({ is_member, is_im }) => is_member || is_im) },
      };
    }
    const headers = { ...(token && { authorization: `Bearer ${token}` }), ...(type && { 'content-type': type }) };
    const request = method.startsWith('/files-pri') ? { headers } : { method: 'POST', headers, body };
    const response = await fetch(`${this.root}${method[0] === '/' ? '' : '/api/'}${method}`, request);
    const bytes = Buffer.from(await response.arrayBuffer());
    return { status: response.status, headers: { date, 'content-type': response.headers.get('content-type') }, bytes };
  }
}

test('posts, a lost receipt, files and catching up work against the emulator', async () => {
  const slack = await serve(new Front());
  await slack.start();
  const { user_id: me } = await slack.call('auth.test', {}, TOKENS.token);
  const { id: channel } = (await slack.call('conversations.create', { name: 'garden' })).channel;
  await slack.call('conversations.invite', { channel, users: me });
  const b = await bench({ agent: reporting.agent }, slack);
  const posts = async (channel, ts) => {
    const { messages } = await slack.call(`conversations.${ts ? 'replies' : 'history'}`, { channel, ts });
    const own = messages.filter(({ user, subtype }) => user === me && subtype !== 'channel_join');
    return own.map(({ text, files }) => files?.[0].name ?? text);
  };

  const thread_ts = await slack.say(channel, `<@${me}> Q1`);
  await b.seen();
  expect(await posts(channel)).toEqual(['A1']);

  // A lost receipt, in a thread.
  void slack.next('chat.postMessage', cut);
  await slack.say(channel, `<@${me}> Q2`, { thread_ts });
  await b.until(() => b.t.traced('mcpl:speech-routed').length === 2);

  // A file goes out.
  b.model.script(...reporting.rounds);
  await slack.say(channel, `<@${me}> Report`, { thread_ts });
  await b.seen();
  expect(await posts(channel, thread_ts)).toEqual(['A2', 'Here.', 'q3.zip']);

  // While the host is down, a member sends a first DM, with a file.
  await b.t.stop();
  const { id: dm } = (await slack.call('conversations.open', { users: me })).channel;
  const { upload_url, file_id: id } = await slack.call('files.getUploadURLExternal', { filename: 'a.txt', length: 5 });
  await fetch(upload_url, { method: 'POST', body: 'Notes' });
  const files = JSON.stringify([{ id }]);
  await slack.call('files.completeUploadExternal', { files, channel_id: dm, initial_comment: 'Q3' });
  await b.restart();
  await b.t.until(() => b.heard.includes('Q3'));
  await b.t.idle();
  expect([await posts(dm), b.heard.at(-1)]).toEqual([['A3'], 'Notes']);
  expect([await posts(channel), await b.t.host.drafts()]).toEqual([['A1'], []]);
});
