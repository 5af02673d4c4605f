import { call, createTestHost, httpError, stalled } from '../../testing/index.ts';
import { createApi } from '../../visualiser/api.ts';
import { DRAFTED, readerOf, recordIncident } from './incident.ts';

let kit, api;
beforeAll(async () => {
  kit = await recordIncident();
  api = createApi(kit.host);
});
afterAll(() => kit.stop());

const standings = ({ standings }) =>
  Object.fromEntries(standings.map(({ region, states, over }) => [region, `${over ? 'was ' : ''}${states}`]));
const stepOf = (steps, seq) => createApi(readerOf(steps)).step({ agent: 'ada', seq });

test('a step has the transitions that it took, and those that led to it in its turn only', async () => {
  const view = await api.step({ agent: 'ada', seq: kit.drafted });
  const taken = view.taken.map(({ id }) => id);
  expect(taken).toEqual(expect.arrayContaining([expect.stringMatching(/^turn.route.held segment/)]));
  expect(taken).not.toContain('turn.route.inferred boundary calledElsewhere');
  expect(view.trail).toContain('turn.route.inferred boundary calledElsewhere');
  expect((await api.step({ agent: 'ada', seq: kit.starts[2] })).trail).toEqual([]);
});

test('a chart that has finished stands where it ended', async () => {
  expect(standings(await api.step({ agent: 'ada', seq: kit.drafted - 1 }))).toMatchObject({
    'turn.phase': 'inferring',
    'turn.route': 'held',
    'turn.envelope': 'route',
    'turn.silence': 'open',
  });
  expect(standings(await api.step({ agent: 'ada', seq: kit.drafted }))).toMatchObject({
    'turn.phase': 'was done',
    'turn.route': 'was held',
    outgoingStream: 'was completed',
  });
});

test('a step says what it changed, and no more', async () => {
  const { changes } = await api.step({ agent: 'ada', seq: kit.drafted - 1 });
  expect(changes).toContainEqual({ path: 'turn.route', before: '"inferred"', after: '"held"' });
  expect(changes.map(({ path }) => path)).not.toContain('turn.envelope');
});

test('every step of a turn shows the whole turn, and a message between turns shows none', async () => {
  for (let seq = kit.starts[1]; seq <= kit.drafted; seq++) {
    const { turn, unreplayed } = await api.step({ agent: 'ada', seq });
    expect([unreplayed, ...turn.segments.map(({ fate }) => fate)]).toEqual([undefined, 'published', 'drafted']);
  }
  expect((await api.step({ agent: 'ada', seq: kit.starts[1] - 1 })).turn).toBeUndefined();
});

test('a step looks the same whichever steps were seen before it', async () => {
  for (const { seq } of kit.steps.toReversed()) {
    expect(await api.step({ agent: 'ada', seq })).toEqual(await createApi(kit.host).step({ agent: 'ada', seq }));
  }
});

test('steps replay across a crash and a stop in mid-turn', async () => {
  const { room, model, crash, restart, idle, steps, stop } = await createTestHost({ agent: { forks: false } });
  model.script(stalled('One'), stalled('Two'), 'Three.');
  await room.mention('general');
  await model.requested(1);
  await crash();
  await restart();
  await model.requested(2);
  await restart();
  await room.until(() => room.posts.length > 0);
  await idle();
  await stop();
  const { step } = createApi(readerOf(steps));
  const views = await Promise.all(steps.map(({ seq }) => step({ agent: 'ada', seq })));
  expect(views.filter(({ unreplayed }) => unreplayed)).toEqual([]);
  expect(views.findLast(({ turn }) => turn).trail).toEqual(
    expect.arrayContaining(['turn.phase restored', 'turn.phase stop', 'turn.phase.suspended restored']),
  );
});

test('a log from other charts falls back on its recorded states', async () => {
  const steps = structuredClone(kit.steps);
  steps[0].checkpoint.chartVersion = 0;
  const view = await stepOf(steps, kit.drafted - 1);
  expect(view).toMatchObject({ taken: [], trail: [], changes: [], unreplayed: expect.stringContaining('Version 0') });
  expect(standings(view)['turn.route']).toBe('held');
  expect(view.turn.segments[1].text).toBe(DRAFTED);
});

test('no transition is lit from the step where the replay parts from the log', async () => {
  const steps = structuredClone(kit.steps);
  steps[kit.drafted - 2].effects.pop();
  expect((await stepOf(steps, kit.drafted - 2)).unreplayed).toBeUndefined();
  expect(await stepOf(steps, kit.drafted)).toMatchObject({ taken: [], unreplayed: expect.stringContaining('repeat') });
});

test('a step that the journal does not have is refused', async () => {
  await expect(api.step({ agent: 'ada', seq: 9999 })).rejects.toThrow('no step 9999');
  await expect(stepOf(kit.steps.slice(4), 2)).rejects.toThrow('no step 2');
  await expect(api.step({ agent: 'nobody', seq: 1 })).rejects.toThrow('no step 1');
});

test('the nearest turn is found in each direction, and none past the ends', async () => {
  const [first, second, third] = kit.starts;
  const near = (seq, forward) => api.turnNear({ agent: 'ada', seq, forward });
  expect(await Promise.all([near(second, false), near(second, true), near(first, false), near(third, true)])).toEqual([
    first,
    third,
    null,
    null,
  ]);
});

test('of many agents, an exact name comes first and forks come last', async () => {
  const names = [...Array.from({ length: 300 }, (_, index) => `ada/${index}`), 'adam', 'ada', 'bo'];
  const api = createApi(readerOf(names.map((agent) => ({ agent, seq: 1 }))));
  const { agents, matches } = await api.agents({ filter: 'ada' });
  expect(agents.slice(0, 3).map(({ agent }) => agent)).toEqual(['ada', 'adam', 'ada/0']);
  expect([agents.length, matches, await api.state({})]).toEqual([100, 302, 'log']);
});

test('the newest step is found however far the journal has run on', async () => {
  const { newest } = createApi(readerOf(Array.from({ length: 900 }, (_, index) => ({ agent: 'ada', seq: index + 1 }))));
  for (const seq of [1, 890, 900]) expect(await newest({ agent: 'ada', seq })).toBe(900);
});

test.each(['refuse', 'no-echo'] as const)(
  'the timeline marks prose that met the fault %s as drafted, as its turn does',
  async (fault) => {
    const { host, room, model, idle, steps, stop } = await createTestHost({ agent: { forks: false } });
    model.script('Done.', call('skip_reply'));
    room.failNextPublish(fault);
    await room.mention('general');
    await idle();

    const { rows, step } = createApi(host);
    const marks = (await rows({ agent: 'ada', seq: 1, limit: 50 })).flatMap(({ fates }) => fates);
    const { turn } = await step({ agent: 'ada', seq: steps.find(({ event }) => event.type === 'round-ended').seq });
    expect([marks, turn.segments[0].fate]).toEqual([['pending', 'drafted'], 'drafted']);
    await stop();
  },
);

async function afterFailedApology() {
  const { host, room, model, idle, steps, stop } = await createTestHost({ agent: { forks: false } });
  model.script(httpError(401));
  room.failNextPublish('refuse');
  await room.mention('general');
  await idle();
  const { rows, step } = createApi(host);
  const seen = {
    rows: await rows({ agent: 'ada', seq: 1, limit: 50 }),
    last: await step({ agent: 'ada', seq: steps.length }),
  };
  await stop();
  return seen;
}

test('an apology is named as one, and is not marked as a draft when it fails', async () => {
  const { rows, last } = await afterFailedApology();
  expect(rows.flatMap(({ fates }) => fates)).toEqual([]);
  expect(last.effects[0]).toMatch(/^The publish of an apology to #general .* failed/);
});

test('a question that a step leaves alone is still shown as open', async () => {
  const { last } = await afterFailedApology();
  expect(last.standings).toContainEqual({ region: 'question', states: ['retrying'], over: false });
});
