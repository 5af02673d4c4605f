import { readdir, readFile, stat, symlink } from 'node:fs/promises';
import { z } from 'zod';
import { exportLog } from '../../journal/export-log.ts';
import { KEPT_KEYS, Redactor } from '../../journal/redact.ts';
import { step } from '../../protocol/journal.ts';
import { assertReplays } from '../../testing/index.ts';
import { asJson, useRecorder } from './record.ts';

const { path, start, eventful, exported, saved } = useRecorder();

const agentsIn = (lines) => JSON.parse(lines.at(-1)).spans.map(({ agent }) => agent);

test('an export is a header, every step and an end line, in a file that only its owner can read', async () => {
  const t = await eventful();
  const { file, lines } = await exported(t.host);
  const [header, ...rest] = lines.map((line) => JSON.parse(line));
  const count = t.steps.length;
  expect(header).toMatchObject({ log: 'sayso', format: 2, redacted: false, expired: [] });
  expect(rest).toEqual([...asJson(t.steps), { end: count, spans: [{ agent: 'ada', first: 1, last: count }] }]);
  expect((await stat(file)).mode & 0o777).toBe(0o600);
});

test("an agent's forks go with it, and an agent whose name only starts alike does not", async () => {
  const t = await start({ agents: { ada: { forks: true }, adam: {} } });
  await t.play([]);
  expect(agentsIn((await exported(t.host, { agent: 'ada' })).lines)).toEqual(['ada/chat/general']);
  await expect(exported(t.host, { agent: 'ad' })).rejects.toThrow('"ad". It has: ada, adam.');
});

test('an export says whose steps have expired, and what is left replays', async () => {
  const t = await start({ retentionDays: 1 });
  await t.play(['Old.']);
  await t.clock.advance(2 * 86_400_000);
  await t.play(['New.'], () => t.room.mention('ops'));
  await t.clock.advance(7 * 3_600_000);
  expect(await exportLog(t.host, path('log.jsonl'))).toMatchObject({ expired: ['ada'] });
  expect(await readFile(path('log.jsonl'), 'utf8')).not.toContain('Old.');
  expect(await assertReplays(path('log.jsonl'))).toMatchObject({ agents: 1, joinedLate: 1 });
});

test.each([
  ['the store fails', () => ({ steps: () => Promise.reject(new Error('disk gone')) }), {}, 'disk gone'],
  ['steps expire', (host) => ({ steps: (agent) => host.steps(agent, 2, 1) }), {}, 'deleted during the export'],
  ['it is aborted', () => ({}), { signal: AbortSignal.abort(new Error('enough')) }, 'enough'],
])('an export during which %s leaves the old file, and nothing else', async (_, spoil, options, message) => {
  const t = await start();
  await t.play(['Hello.']);
  const file = await saved('the old log');
  await expect(exportLog({ ...t.host, ...spoil(t.host) }, file, options)).rejects.toThrow(message);
  expect(await readFile(file, 'utf8')).toBe('the old log');
  expect(await readdir(path())).toEqual(['edited.jsonl']);
});

test('an export writes through a link, and names a place where it cannot write', async () => {
  const { host } = await start();
  await symlink(await saved('the old log'), path('link'));
  await exportLog(host, path('link'));
  expect(await readFile(path('edited.jsonl'), 'utf8')).toContain('"log":"sayso"');
  await expect(exportLog(host, path())).rejects.toThrow('it is not a regular file');
  await expect(exportLog(host, path('no/log'))).rejects.toThrow(
    `${path('no/log')}: ENOENT: no such file or directory.`,
  );
});

describe('redaction', () => {
  const WORDS = /Pineapple|SECRET|Marzipan|forty-two|Quince|Damson|Medlar|Greengage|Mulberry|Bad key/;
  // "read" is a tool here, and also a state and a field of a question.
  const NAMES =
    /noor|ada|chat(?!:)|general|ops|orchard|asked"[,}]|invented_tool|(?<!"state":|"questions":\[[^\]]*)"read"(?!:)/i;

  test('leaves no word and no name, and the log still replays', async () => {
    const t = await eventful();
    const plain = await exported(t.host);
    expect(plain.text).toMatch(WORDS);
    expect(plain.text).toMatch(NAMES);

    const { file, text } = await exported(t.host, { redact: true });
    // Hexadecimal pseudonyms and ids can spell "ada" by chance.
    expect(text.replace(/[\da-f]{8,}/g, '')).not.toMatch(NAMES);
    expect(text).not.toMatch(WORDS);
    expect(text).toMatch(/"tool":"skip_reply".*"tool":"send_message"/s);
    expect(await assertReplays(file)).toMatchObject({ steps: t.steps.length });
  });

  test("masks a fork's home, keeps it under its template, and differs from one export to the next", async () => {
    const t = await start({ agent: { forks: true } });
    await t.play(['Hello.']);
    await t.host.pause('ada');
    await t.host.nudge('ada');
    const { file, lines } = await exported(t.host, { redact: true });
    const [template, fork] = agentsIn(lines).sort();
    expect(fork).toMatch(new RegExp(`^${template}/x[\\da-f]{12}$`));
    expect(await assertReplays(file, { agent: template })).toMatchObject({ agents: 2 });
    expect(agentsIn((await exported(t.host, { redact: true })).lines)).not.toContain(template);
  });

  test('masks a field that it has never heard of', () => {
    const event = { type: 'nudge', note: { lines: ['Quince'] } };
    const masked = new Redactor().step({ agent: 'ada', seq: 1, at: 0, event, effects: [], states: { agent: 'idle' } });
    expect(masked.event).toEqual({ type: 'nudge', note: { lines: [expect.stringMatching(/^x[\da-f]{12}$/)] } });
  });

  test("keeps no field of the journal's schema that can hold any text, but the host's own ids", () => {
    const open = new Set();
    (function walk(schema, key) {
      if ([schema.type].flat().includes('string') && !schema.enum && !schema.const) open.add(key);
      for (const [name, inner] of Object.entries(schema.properties ?? {})) walk(inner, name);
      for (const inner of [schema.items ?? [], schema.anyOf ?? [], schema.oneOf ?? []].flat()) walk(inner, key);
    })(z.toJSONSchema(step, { unrepresentable: 'any' }), '');
    expect([...open].filter((key) => KEPT_KEYS.has(key)).sort()).toEqual(
      'announcement bounces claim claims draftId draftIds id includes owed part posts scriptId segment segments streamId turnId'.split(
        ' ',
      ),
    );
  });
});
