import { CHART_VERSION } from '../../machines/charts.ts';
import { assertReplays, call, DivergenceError, LogError, replayLogs, whatIf } from '../../testing/index.ts';
import { asJson, useRecorder } from './record.ts';

const { path, start, eventful, exported, saved } = useRecorder();

const failureOf = (log, options?) =>
  assertReplays(log, options).then(
    () => 'it replayed',
    (error) => error,
  );

test('a file, a host and an array of steps all replay, through a stop and a crash', async () => {
  const t = await eventful();
  const whole = { steps: t.steps.length, agents: 1, acrossVersions: 0, joinedLate: 0 };
  for (const log of [(await exported(t.host)).file, t.host, t.steps]) expect(await assertReplays(log)).toEqual(whole);
});

test('steps of several agents may be mixed in an array', async () => {
  const t = await start({ agents: { ada: {}, bo: {} } });
  await t.play(['One.', 'Two.']);
  expect(await assertReplays(t.steps)).toMatchObject({ steps: t.steps.length, agents: 2 });
});

test('a log in which a tool was renamed diverges at that round, with both effects side by side', async () => {
  const { text, lines } = await exported((await eventful()).host);
  const line = lines.findIndex((each) => each.includes('"tool":"skip_reply"')) + 1;
  const error = await failureOf(await saved(text.replace('"tool":"skip_reply"', '"tool":"think"')));
  expect(error).toBeInstanceOf(DivergenceError);
  expect(error.location.line).toBe(line);
  expect(error.divergence).toMatchObject({
    kind: 'effect',
    recorded: { fate: { kind: 'private' } },
    replayed: { fate: { kind: 'post' } },
  });
  expect(error.message).toContain('Event tool-calls: The model wrote 1 segment and called think.');
  expect(error.message).toMatch(/≠ fate\.kind +"private" +"post"/);
});

test('the loss of any one effect is found at its own step', async () => {
  const { steps } = await eventful();
  for (const [index, step] of steps.entries()) {
    for (const lost of step.effects.keys()) {
      const error = await failureOf(steps.with(index, { ...step, effects: step.effects.toSpliced(lost, 1) }));
      expect(error.divergence).toMatchObject({ kind: 'effect', index: lost, step: { seq: step.seq } });
    }
  }
});

test("an effect that today's charts do not know is a divergence, not a crash", async () => {
  const { steps } = await eventful();
  for (const effect of [{ type: 'whistle' }, { type: 'fate' }]) {
    const error = await failureOf(steps.with(0, { ...steps[0], effects: [effect] }));
    expect(error.message).toContain("recorded: an effect that today's charts do not know");
  }
});

test('states are compared within a chart version, and only effects across versions', async () => {
  const steps = asJson((await eventful()).steps);
  steps[1].states.agent = 'busy';
  expect((await failureOf(steps)).divergence).toMatchObject({ kind: 'states', replayed: { agent: 'inTurn' } });

  for (const { checkpoint } of steps) if (checkpoint) checkpoint.chartVersion = CHART_VERSION - 1;
  expect(await assertReplays(steps)).toMatchObject({ acrossVersions: steps.length });
  steps[1].effects.pop();
  expect((await failureOf(steps)).message).toContain(`Version ${CHART_VERSION - 1} of the charts recorded it`);
});

test('replay can start at the checkpoint before any step, and refuses a selection that matches nothing', async () => {
  const { steps } = await eventful();
  const second = steps.filter(({ checkpoint }) => checkpoint)[1].seq;
  const damaged = steps.with(1, { ...steps[1], effects: [] });
  expect(await assertReplays(damaged, { from: second + 1 })).toMatchObject({ steps: steps.length - second + 1 });
  expect(await failureOf(damaged, { from: second - 1 })).toBeInstanceOf(DivergenceError);
  await expect(assertReplays(steps, { from: 9999 })).rejects.toThrow('ends before step 9999');
  await expect(assertReplays(steps, { agent: 'bo' })).rejects.toThrow('It has: ada.');
});

test('a log with a byte order mark, CRLF, comments, blank lines and no last newline reads like a clean one', async () => {
  const { file, lines } = await exported((await eventful()).host);
  expect(await assertReplays(await saved(`\ufeff# An incident\n${lines.join('\r\n \r\n// so\n')}`))).toEqual(
    await assertReplays(file),
  );
});

test.each([
  ['is empty', () => '\n', 'empty', undefined, 'the file is empty'],
  ['is something else', () => '{"name":"sayso"}', 'foreign', 1, 'not the header of a Sayso log'],
  ['is newer', (lines) => lines.with(0, '{"log":"sayso","format":99}'), 'newer', 1, 'in format 99'],
  ['has a bad header', (lines) => lines.with(0, '{"log":"sayso","format":"1"}'), 'damaged', 1, 'at format'],
  ['stops after a line', (lines) => lines.slice(0, 5), 'truncated', 5, 'cut short'],
  ['stops inside a line', (lines) => lines.slice(0, 5).join('\n').slice(0, -9), 'truncated', 5, 'stops half way'],
  ['has a broken line', (lines) => lines.with(3, '{"agent":'), 'damaged', 4, 'not JSON'],
  ['has a line that is no step', (lines) => lines.with(3, 'null'), 'damaged', 4, 'expected object'],
  [
    'has a bad field',
    (lines) => lines.with(2, lines[2].replace('"through":', '"x":')),
    'damaged',
    3,
    'at event.through',
  ],
  ['has a gap', (lines) => lines.toSpliced(3, 1), 'damaged', 4, 'missing: step 4 of ada follows step 2'],
  ['repeats a step', (lines) => lines.toSpliced(3, 0, lines[2]), 'damaged', 4, 'repeated'],
  ['lost its first step', (lines) => lines.toSpliced(1, 1), 'damaged', 2, 'no checkpoint'],
  ['lost its last step', (lines) => lines.toSpliced(-2, 1), 'damaged', 5, 'counts 4 steps, but the log has 3'],
  ['is two logs', (lines) => [...lines, ...lines], 'damaged', 7, 'goes on after its end line'],
])('a log that %s is refused with its line', async (_, spoil, code, line, message) => {
  const t = await start();
  await t.play(['Hello.']);
  const error = await failureOf(await saved(spoil((await exported(t.host)).lines)));
  expect(error).toBeInstanceOf(LogError);
  expect(error).toMatchObject({ code, line, message: expect.stringContaining(message) });
});

test('replayLogs yields a result for every log, whatever became of those before it', async () => {
  const { steps } = await eventful();
  const results = [];
  const logs = [path('missing'), steps.with(1, { ...steps[1], effects: [] }), steps.toSpliced(1, 1), steps];
  for await (const { ok, error } of replayLogs(logs)) results.push([ok, error?.code ?? error?.name]);
  expect(results).toEqual([
    [false, 'unreadable'],
    [false, 'DivergenceError'],
    [false, 'damaged'],
    [true, undefined],
  ]);
});

describe('what-if', () => {
  const summaries = (turns) => turns.map(({ changes }) => changes.map(({ text, summary }) => `${text} ${summary}`));

  test('names, turn by turn, only the segments that would have met another fate', async () => {
    const t = await start({ agent: { proseRouting: 'hybrid' } });
    await t.play([['Looking.', call('chat--read')], '>>>#ops Found.']);
    await t.play(['>>>#ops Enveloped.'], () => t.room.mention('general'));
    await t.play([['>>>#ops Sent.', call('channel_publish', { content: 'Hi.' })]], () => t.room.mention('general'));
    expect(summaries(await whatIf(t.host, { proseRouting: 'explicit' }))).toEqual([
      ['Looking. was posted to #general (chat / general); would be drafted (bounced)'],
      ['Sent. was drafted (explicit-send); would be posted to #ops (chat / ops)'],
    ]);
  });

  test('finds nothing under the recorded settings, through failures, a stop and a crash', async () => {
    const { host } = await eventful();
    expect(await whatIf(host, { proseRouting: 'hybrid', fallback: undefined })).toEqual([]);
    expect((await whatIf(host, { proseRouting: 'disabled' })).flatMap(({ changes }) => changes)).toContainEqual(
      expect.objectContaining({ text: 'Mulberry.', instead: { kind: 'private', cause: 'disabled' } }),
    );
  });

  test('a publish that was never made does not block the recorded failure of a later one', async () => {
    const t = await start({ agent: { proseRouting: 'hybrid', sameRoundThinkTextPolicy: 'private' } });
    t.room.failNextPublish('refuse');
    await t.play([['Hmm.', call('think')], ['>>>#ops Refused.', call('chat--read')], 'After the pin failed.']);
    expect(summaries(await whatIf(t.host, { sameRoundThinkTextPolicy: 'public' }))).toEqual([
      ['Hmm. was kept private (think); would be posted to #general (chat / general)'],
    ]);
  });

  test('refuses a setting or a value that it cannot try', async () => {
    await expect(whatIf([], { proseRouting: 'loud' })).rejects.toThrow('proseRouting');
    await expect(whatIf([], { autoRewind: true })).rejects.toThrow('whatIf can change: proseRouting');
  });
});
