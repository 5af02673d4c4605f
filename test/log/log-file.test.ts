import { openLogFile } from '../../journal/log-file.ts';
import { why } from '../../journal/why.ts';
import { describeMessage } from '../../journal/story/describe-message.ts';
import { asJson, useRecorder } from './record.ts';

const { path, start, eventful, exported, saved } = useRecorder();

async function opened(file, use) {
  const log = await openLogFile(file);
  await use(log).finally(() => log.close());
}

test.each([
  ['as exported', (lines) => lines],
  ['with a byte order mark, CRLF, comments and blank lines', (lines) => `\ufeff${lines.join('\r\n\r\n# so\n')}`],
])('a file %s gives the same steps as its store, from any point', async (_, save) => {
  const t = await start({ agents: { ada: { forks: true }, Zoë: {} } });
  for (const channel of ['ops', 'general', 'ops', 'dm-noor', 'ops']) {
    await t.play(['é🍍'.repeat(3000)], () => t.room.mention(channel));
  }
  const spans = await t.host.spans();
  await opened(await saved(save((await exported(t.host)).lines)), async (log) => {
    expect(await log.spans()).toEqual(spans);
    expect(await log.steps('nobody', 1, 5)).toEqual([]);
    for (const { agent, last } of spans) {
      for (let from = 0; from <= last + 1; from++) {
        expect(await log.steps(agent, from, 3)).toEqual(await t.host.steps(agent, from, 3));
      }
    }
  });
});

test('a file gives the steps that hold a text, however its lines fall across reads', async () => {
  const t = await eventful();
  const { lines } = await exported(t.host);
  const wanted = lines.filter((line) => line.includes('"draft"')).map((line) => JSON.parse(line));
  const comment = `# "draft" ${'é'.repeat(2 ** 18)}`;
  await opened(
    await saved(lines.flatMap((line) => (line.includes('"draft"') ? [comment, comment, line] : line))),
    async (log) => {
      const found = [];
      for await (const step of log.stepsWith('"draft"')) found.push(step);
      expect([found, found.length > 0]).toEqual([wanted, true]);
    },
  );
});

test('a file finds a message where its store does, and tells its story', async () => {
  const t = await eventful();
  await t.room.say('ops', 'Lunch?', { messageId: 'overheard' });
  await opened((await exported(t.host)).file, async (log) => {
    for (const id of ['asked', 'm2', 'overheard', 'unheard-of']) {
      expect(await log.mentions(id)).toEqual(asJson(await t.host.mentions(id)));
    }
    expect(describeMessage((await why(log, 'm1'))[0])).toMatch(
      /send tool chat--send_message\n +Draft \w+ began as held/,
    );
  });
});

test('a fault is named with its line: at either end when the file opens, and otherwise when it is met', async () => {
  const { lines } = await exported((await eventful()).host);
  await expect(openLogFile(path('missing'))).rejects.toMatchObject({ code: 'unreadable' });
  await expect(openLogFile(path())).rejects.toMatchObject({ code: 'unreadable' });
  await expect(openLogFile(await saved(''))).rejects.toMatchObject({ code: 'empty' });
  await expect(openLogFile(await saved(lines.slice(0, 1)))).rejects.toMatchObject({ code: 'truncated', line: 1 });
  await expect(openLogFile(await saved(lines.slice(0, 9)))).rejects.toMatchObject({ code: 'truncated', line: 9 });
  for (const spoilt of [lines.with(9, '{'), lines.toSpliced(9, 1)]) {
    await opened(await saved(spoilt), (log) =>
      expect(log.steps('ada', 8, 3)).rejects.toMatchObject({ code: 'damaged', line: 10 }),
    );
  }
});
