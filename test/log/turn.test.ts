import { stepsOfTurn } from '../../journal/turns.ts';
import { describeEffect } from '../../journal/story/describe-effect.ts';
import { describeEvent } from '../../journal/story/describe-event.ts';
import { readTurn } from '../../journal/story/turn-reader.ts';
import { call, httpError } from '../../testing/index.ts';
import { useRecorder } from './record.ts';

const { start, eventful } = useRecorder();

const firstTurn = async ({ host }) => readTurn(await stepsOfTurn(host, 'ada', 2));

test('a turn tells its rounds, calls, segments, streams, tokens and timings', async () => {
  const t = await start();
  t.model.script(httpError(503), ['Looking.', call('chat--read', { limit: 1 })], ['Nothing.', call('skip_reply')]);
  await t.room.mention('general');
  await t.clock.advance(1000);
  await t.idle();
  const story = await firstTurn(t);
  expect(story).toMatchObject({
    causes: ['message'],
    routes: [{ text: '#general (chat / general), which woke the agent' }],
    rounds: [
      { outcome: 'failed', failure: { kind: 'transient' } },
      { calls: [{ name: 'chat--read', input: '{"limit":1}', result: { outcome: 'ok', text: 'forty-two' } }] },
      { outcome: 'ended', calls: [{ name: 'skip_reply' }] },
    ],
    segments: [
      { text: 'Looking.', round: 1, fate: 'published', place: { channelId: 'general' }, messageId: 'p1' },
      { text: 'Nothing.', round: 2, fate: 'private', cause: 'its round called skip_reply' },
    ],
    streams: [
      { ended: { phase: 'failed' }, chunks: [] },
      { ended: { phase: 'completed' }, chunks: [{ index: 0 }], completes: [{ segments: [story.segments[0].id] }] },
    ],
    ended: { at: t.traced('inference:started')[1].timestamp, ending: { kind: 'skipped' } },
  });
  expect(story.ended.at - story.started.at).toBeGreaterThanOrEqual(750);
  expect(story.usage).toEqual(t.traced('inference:completed')[0].usage);
});

test('a publish is followed past the end of its turn, and the next turn is left out', async () => {
  const t = await start();
  const held = t.room.holdNextPublish();
  t.model.script('Slow.', 'Next.');
  await t.room.mention('general');
  await t.clock.advance(2000);
  await t.room.mention('ops');
  await t.until(() => t.traced('inference:completed').length === 2);
  expect(await firstTurn(t)).toMatchObject({ ended: {}, segments: [{ text: 'Slow.', fate: 'pending' }] });

  held.release('no-echo');
  await t.idle();
  const story = await firstTurn(t);
  expect(story).toMatchObject({
    rounds: [{}],
    streams: [{ drained: {} }],
    segments: [{ text: 'Slow.', fate: 'drafted', draft: { reason: 'bounced', unconfirmed: true } }],
  });
  expect(readTurn(t.steps.slice(1))).toEqual(story);
});

test('prose that was queued at a crash is followed into the stream that takes it', async () => {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  const held = t.room.holdNextPublish();
  t.model.script('First.\n>>>#ops Second.');
  await t.room.mention('general');
  await held.reached;
  await t.crash();
  await t.restart();
  await t.idle();
  expect(await firstTurn(t)).toMatchObject({
    incidents: [{ text: 'The agent was restored after a crash' }],
    segments: [{ fate: 'drafted' }, { text: 'Second.', fate: 'published' }],
    streams: [{ chunks: [] }, { chunks: [{ place: { channelId: 'ops' } }] }],
  });
});

test('every step of a turn finds that turn, and a step outside any finds none', async () => {
  const t = await start();
  await t.play([...Array.from({ length: 20 }, (_, n) => call('chat--read', { page: n })), 'Done.']);
  await t.room.say('ops', 'Lunch?');
  const { started, ended } = await firstTurn(t);
  expect(ended.seq).toBeGreaterThan(60);
  for (const { seq } of t.steps) {
    const steps = await stepsOfTurn(t.host, 'ada', seq);
    expect([steps[0]?.seq, steps.at(-1)?.seq]).toEqual(
      seq < started.seq || seq > ended.seq ? [undefined, undefined] : [started.seq, ended.seq],
    );
  }
});

test('each event and effect reads as one line, whatever a label holds', async () => {
  const t = await eventful();
  await t.room.setChannel({ id: 'general', label: 'two\nlines' });
  await t.play(['Hello.'], () => t.room.mention('general'));
  const lines = t.steps.flatMap((step) => [describeEvent(step), ...step.effects.map(describeEffect)]);
  expect(lines).toContainEqual(expect.stringContaining('#two lines (chat / general)'));
  expect(lines.filter((line) => /\n|undefined|\[object/.test(line))).toEqual([]);
});

test.each([
  ['crash', (t) => t.crash().then(t.restart)],
  ['stop', (t) => t.restart()],
  ['abort', (t) => t.host.abort('ada')],
])('a call that is cut off by a %s says so, and one that runs does not', async (by, cut) => {
  const t = await start({ room: { tools: { slow: () => new Promise(() => {}) } } });
  t.model.script(call('chat--slow'), 'Sorry.');
  await t.room.mention('general');
  await t.room.until(() => t.room.calls.length > 0);
  expect((await firstTurn(t)).rounds[0].calls[0].cutOff).toBeUndefined();
  await cut(t);
  await t.idle();
  expect((await firstTurn(t)).rounds[0].calls[0].cutOff).toMatchObject({ by });
});

test('a turn that is read past the resend of its draft has that published', async () => {
  const t = await start();
  t.room.failNextPublish('no-echo');
  await t.play(['Kept.']);
  const [{ id }] = await t.host.drafts();
  await t.host.resend(id, { to: '#ops', confirmDuplicate: true });
  expect(readTurn(t.steps.slice(1)).segments).toMatchObject([
    { fate: 'published', place: { channelId: 'ops' }, draft: { id, unconfirmed: false } },
  ]);
});
