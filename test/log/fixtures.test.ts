/** Logs that earlier charts recorded. After a deliberate change, `RECORD_LOGS=1 npx jest test/log/fixtures` renews them. */
import { exportLog } from '../../journal/export-log.ts';
import { assertReplays, call } from '../../testing/index.ts';
import { useRecorder } from './record.ts';

const { start, eventful } = useRecorder();

async function forks() {
  const t = await start({ agent: { forks: true } });
  await t.play([['Looking.', call('chat--read')], 'Found it.']);
  await t.play([call('sleep', { seconds: 60 })], () => t.room.mention('general', 'Rest?', { thread: 't1' }));
  return t;
}

async function explicit() {
  const t = await start({ agent: { proseRouting: 'explicit' } });
  await t.play(['No envelope.', '>>#general {{unsent}}']);
  return t;
}

test.each([
  ['eventful', eventful, false],
  ['forks-redacted', forks, true],
  ['explicit', explicit, false],
])("the recorded log %s replays on today's charts", async (name, record, redact) => {
  const file = `test/log/fixtures/${name}.jsonl`;
  if (process.env.RECORD_LOGS) await exportLog((await record()).host, file, { redact });
  expect((await assertReplays(file)).steps).toBeGreaterThan(5);
});
