import { down, hang, html, json, rateLimited } from './fault-proxy.ts';
import { garden, plant, SEND, SYNC } from './garden.ts';
import { replyTo } from './person.ts';

const SERVER_ERROR = json(500, { errcode: 'M_UNKNOWN', error: 'Internal server error' });

/** Spoils every sync from the next one on. The one that is waiting is ended by some chatter. */
async function spoilSyncs(g, fault) {
  g.proxy.spoil(SYNC, fault);
  await g.tam.say(g.room, 'Chatter');
  await g.proxy.until(() => g.proxy.requests.some(({ spoiled }) => spoiled));
}

describe('listening', () => {
  test.each([
    ['is down', down, /cannot reach 127\.0\.0\.1/],
    ['has an error', SERVER_ERROR, /500 M_UNKNOWN: Internal server error/],
    ['is behind a gateway that answers 502', html(502), /502 with text\/html.*probably down/],
    ['is replaced by a web page', html(200), /200 with text\/html.*Check "url"/],
    ['answers with other JSON', json(200, { hello: true }), /not Matrix's/],
    ['limits the rate briefly', rateLimited(2000), /limiting the rate/],
    ['limits the rate for minutes', rateLimited(120_000), /limiting the rate/],
  ])('a homeserver that %s gives a clear trace, and nothing is lost', async (_, fault, trace) => {
    const g = await garden();
    await spoilSyncs(g, fault);
    await g.complaint(trace);
    await g.ask('Q1');
    g.proxy.mend();
    await g.retry();
    expect(await g.answers(1)).toEqual(['A1']);
    expect(g.heard).toEqual(['Chatter', 'Q1']);
    expect(JSON.stringify(g.t.traces)).not.toContain(g.ada.token);
  });

  test('a homeserver that has forgotten the stored position is read from now on, and the log says so', async () => {
    const g = await garden();
    await g.crash();
    g.proxy.spoil(/since=/, json(400, { errcode: 'M_UNKNOWN', error: 'Invalid stream token' }), 1);
    await g.t.restart();
    await g.t.until(() => g.t.traced('mcpl:server-diagnostic').some(({ text }) => text.includes('no longer knows')));
    await g.ask('Q1');
    expect(await g.answers(1)).toEqual(['A1']);
    expect(g.t.traced('mcpl:server-disconnected')).toEqual([]);
  });

  test('a homeserver that never answers is given up on, and nothing is lost', async () => {
    const g = await garden();
    await spoilSyncs(g, hang);
    await g.ask('Q1');
    g.proxy.mend();
    await g.retry();
    expect(g.complaints).toContainEqual(expect.stringMatching(/did not answer within 50 s/));
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a rate limit is waited out for as long as the homeserver asks', async () => {
    const g = await garden();
    await spoilSyncs(g, rateLimited(7000));
    await g.complaint(/limiting the rate/);
    const limitedAt = g.t.clock.now();
    await g.retry();
    expect(g.t.clock.now() - limitedAt).toBe(7000);
    expect(g.t.traced('mcpl:server-disconnected')).toEqual([]);
  });

  test('a homeserver that is down at the start is tried again', async () => {
    const g = await plant();
    g.proxy.spoil(/./, down);
    await g.boot();
    await g.complaint(/cannot reach/);
    g.proxy.mend();
    await g.retry();
    await g.listening();
    await g.ask('Q1');
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a reply to the agent is not lost to an error in looking up what it answers', async () => {
    const g = await plant();
    const post = await g.ada.say(g.room, 'Posted long ago');
    await g.start();
    g.proxy.spoil(/\/event\//, SERVER_ERROR, 1);
    await g.noor.say(g.room, 'Q1', replyTo(post));
    await g.complaint(/500/);
    await g.retry();
    expect(await g.answers(1)).toEqual(['Posted long ago', 'A1']);
  });

  test.each([
    ['an error', SERVER_ERROR],
    ['a gateway that gives up', html(504)],
  ])('a join that meets %s holds up no other room, and is tried again', async (_, fault) => {
    const g = await garden();
    g.proxy.spoil(/\/join$/, fault);
    const room = await g.noor.createRoom([g.ada], { name: 'shed' });
    await g.complaint(/could not be joined/);
    await g.seen(await g.ask('Q1'));
    expect(await g.answers(1)).toEqual(['A1']);
    g.proxy.mend();
    // In two steps with a sync between, since a sync that waited for the whole minute would time out.
    for (const text of ['Tick', 'Tock']) {
      await g.seen(await g.tam.say(g.room, text));
      await g.t.clock.advance(30_000);
    }
    await g.tam.say(g.room, 'Now');
    await g.joined(room);
    expect(g.t.traced('mcpl:server-disconnected')).toEqual([]);
  });

  test('a failure while a gap is filled loses none of it', async () => {
    const g = await garden();
    await g.crash();
    await g.ask('Q1');
    for (let n = 0; n < 50; n++) await g.tam.say(g.room, 'Chatter');
    g.proxy.spoil(/\/messages\?/, html(502), 1);
    await g.t.restart();
    await g.complaint(/502/);
    await g.retry();
    expect(await g.answers(1)).toEqual(['A1']);
    expect(g.heard).toHaveLength(52);
  });
});

describe('posting', () => {
  test('a post that the room forbids is kept as a draft, with the reason', async () => {
    const g = await garden();
    const levels = await g.noor
      .in(g.room, 'GET', '/state/m.room.power_levels/')
      .catch(() => ({ users: { [g.noor.id]: 100 } }));
    await g.noor.setState(g.room, 'm.room.power_levels', { ...levels, events_default: 50 });
    await g.ask('Q1');
    await g.t.until(() => g.t.traced('prose:drafts-held').length);
    expect(g.t.traced('mcpl:speech-route-failed')).toMatchObject([
      { outcome: 'failed', reason: expect.stringContaining('403 M_FORBIDDEN') },
    ]);
    expect(g.proxy.matching(SEND)).toHaveLength(1);
  });

  test('typing that fails does not keep an answer back', async () => {
    const g = await garden();
    g.proxy.spoil(/\/typing\//, hang);
    await g.ask('Q1');
    expect(await g.answers(1)).toEqual(['A1']);
  });
});
