import { bench, serve } from './bench.ts';
import { hang, limited } from './fake-server.ts';
import { GARDEN, NOOR } from './fake-slack.ts';

const DAY_MS = 86_400_000;

describe('catching up', () => {
  test('reads a day of pages, old threads and new DMs, but nothing from before the first start or an invitation', async () => {
    const slack = await serve();
    slack.aheadMs = -3 * DAY_MS;
    const old = slack.say(NOOR, 'Q90');
    slack.say(NOOR, 'Q91', { thread_ts: old });
    slack.aheadMs = 0;
    const b = await bench({}, slack);
    await b.t.stop();
    slack.aheadMs = DAY_MS;
    b.ask('Q1');
    for (let n = 0; n < 60; n++) slack.say(NOOR, 'joined', { subtype: 'channel_join' });
    b.ask('Q2', { thread_ts: old });
    slack.say(NOOR, 'Q3', { channel: slack.dm(NOOR) });
    const shed = slack.create('CSHED', 'private_channel', { name: 'shed' });
    b.ask('Q92', { channel: shed });
    slack.invite(shed);
    b.ask('Q4', { channel: shed });
    await b.t.clock.advance(DAY_MS);
    await b.restart();
    expect(b.heard.map((line) => line.replace('@ada ', '')).sort()).toEqual(['Q1', 'Q2', 'Q3', 'Q4']);
  });

  test('finds a thread that is too old to be searched for, if the agent has been addressed there', async () => {
    const b = await bench();
    const thread_ts = b.slack.say(NOOR, 'Topic');
    b.ask('Q1', { thread_ts });
    await b.seen();
    b.slack.aheadMs = 40 * DAY_MS;
    b.slack.say(NOOR, 'Much later');
    await b.seen();
    await b.t.stop();
    b.ask('Q2', { thread_ts });
    await b.restart();
    expect(b.posts()).toEqual(['A1', 'A2'].map((text) => [text, thread_ts]));
  });

  test('brings an edit that was made meanwhile, and fetches no file a second time', async () => {
    const b = await bench();
    const ts = b.slack.say(NOOR, 'Tuesday');
    b.slack.say(NOOR, '', { files: [b.slack.file('a.txt', 'text/plain', Buffer.from('Notes'))] });
    await b.seen();
    await b.t.stop();
    b.slack.aheadMs += 1000;
    b.slack.edit(ts, 'Friday');
    b.ask('Q1');
    await b.restart();
    expect(b.heard.filter((line) => /day/.test(line))).toEqual(['Friday']);
    expect(b.slack.called('/files/F0')).toHaveLength(1);
  });

  test('does not bring again an edit that it has heard, and two in one second are both heard', async () => {
    const b = await bench();
    const ts = b.slack.say(NOOR, 'Tuesday');
    b.slack.aheadMs += 2000 - (Date.now() % 1000);
    b.slack.edit(ts, 'Thursday');
    b.slack.edit(ts, 'Friday');
    b.ask('Q1');
    await b.seen();
    await b.restart();
    b.ask('Q2');
    await b.seen();
    expect(b.heard).toEqual(['Friday', '@ada Q1', '@ada Q2']);
  });

  /** After a restart, the garden's history never comes. Q1 was asked there, and Q2 in the shed. */
  async function stuckInTheGarden() {
    const slack = await serve();
    const shed = slack.create('CSHED', 'public_channel', { name: 'shed' });
    const b = await bench({}, slack);
    await b.t.stop();
    b.ask('Q1');
    b.ask('Q2', { channel: shed });
    const stuck = slack.next('conversations.history', hang);
    await b.t.restart();
    await stuck;
    return Object.assign(b, { shed });
  }

  test('holds up no new message in another channel, and that comes after what its own channel missed', async () => {
    const b = await stuckInTheGarden();
    b.ask('Q3', { channel: b.shed });
    await b.seen();
    expect(b.heard).toEqual(['@ada Q2', '@ada Q3']);
  });

  test('that is cut off is done again, although later messages were heard meanwhile', async () => {
    const b = await stuckInTheGarden();
    b.slack.aheadMs = DAY_MS;
    b.ask('Q3', { channel: b.shed });
    await b.seen();
    await b.restart();
    expect(b.heard).toEqual(['@ada Q2', '@ada Q3', '@ada Q1']);
  });

  test('waits out a rate limit', async () => {
    const b = await bench();
    await b.t.stop();
    b.ask('Q1');
    const refused = b.slack.next('conversations.history', limited(3));
    await b.t.restart();
    await refused;
    const at = b.t.clock.now();
    await b.until(() => b.posts().length);
    expect(b.t.clock.now() - at).toBeGreaterThanOrEqual(3000);
    expect(b.slack.connections).toBe(2);
  });
});

describe('the socket', () => {
  test('brings an event from the second of the first start, but no repeat of an earlier one', async () => {
    const b = await bench();
    const second = Math.floor(Date.now() / 1000);
    for (const [text, ts] of [
      ['Q90', `${second - 60}.000001`],
      ['Q1', `${second}.000001`],
    ])
      b.slack.push({ type: 'message', channel: b.slack.dm(NOOR), user: NOOR, text, ts, event_ts: ts });
    await b.seen();
    expect(b.heard).toEqual(['Q1']);
  });

  test('is replaced when Slack asks, with no outage and no catching up', async () => {
    const b = await bench();
    const [old] = b.slack.sockets;
    old.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
    await b.listening(2);
    old.close();
    await b.slack.until(() => b.slack.sockets.size === 1);
    b.ask('Q1');
    await b.seen();
    expect([b.posts(), b.t.traced('mcpl:server-disconnected')]).toEqual([['A1'], []]);
    expect(b.slack.called('conversations.history')).toHaveLength(1);
  });

  test('is given up when it goes silent, and what it swallowed is read', async () => {
    const b = await bench();
    const [silent] = b.slack.sockets;
    silent.pause();
    b.slack.sockets.clear();
    b.ask('Q1');
    await b.until(() => b.posts().length, 1000);
    silent.terminate();
    expect(JSON.stringify(b.t.traces)).toContain('gone silent');
  });

  test('acknowledges an event only once the host has it, and a repeat of it is not answered again', async () => {
    const b = await bench();
    let release;
    const asked = new Promise((reached) => {
      void b.slack.next('users.info', (_, usual) => new Promise((go) => reached((release = go))).then(usual));
    });
    b.ask('Q1');
    const [envelope] = b.slack.envelopes.slice(-1);
    await asked;
    expect(envelope).toMatchObject({ event: { channel: GARDEN }, isAcked: false });
    release();
    b.slack.push(envelope.event);
    await b.seen();
    expect([envelope.isAcked, b.posts()]).toEqual([true, ['A1']]);
  });
});
