import { once } from 'node:events';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { LiveLog } from '../../cli/live-log.ts';
import { KEYS, Project } from './project.ts';

const NEVER = new Promise(() => {});

/** A log whose reader takes nothing until `resume`. */
function stalledLog() {
  const [lines, errors] = [[], []];
  let stalled = true;
  let take;
  const out = new Writable({
    write(chunk, _, done) {
      take = () => (lines.push(String(chunk)), done());
      if (!stalled) take();
    },
  });
  const log = new LiveLog(out, new Writable({ write: (chunk, _, done) => (errors.push(String(chunk)), done()) }));
  return { log, lines, errors, resume: () => ((stalled = false), take()) };
}

const numbered = (n) => String(n).padStart(999, '0');

test('a reader that falls a little behind loses nothing, even at a stop', async () => {
  const { log, lines, errors, resume } = stalledLog();
  for (const line of ['a', 'b\x1b', 'c']) log.print(line);
  const closed = log.close(NEVER);
  resume();
  await closed;
  expect([lines, errors]).toEqual([['a\n', 'b\\u001b\n', 'c\n'], []]);
});

test('past the limit whole lines are dropped, and counted once the reader is back', async () => {
  const { log, lines, errors, resume } = stalledLog();
  for (let n = 0; n < 5000; n++) log.print(numbered(n));
  expect(errors).toEqual([]);
  resume();
  log.print('after');
  await log.close(NEVER);
  expect(lines).toEqual([...Array.from({ length: 1001 }, (_, n) => `${numbered(n)}\n`), 'after\n']);
  expect(errors).toEqual([expect.stringContaining('Dropped 3999 lines')]);
});

test('a stop that runs out of time counts what was left', async () => {
  const { log, errors } = stalledLog();
  for (const line of ['a', 'b', 'c']) log.print(line);
  await log.close(Promise.resolve());
  expect(errors).toEqual([expect.stringContaining('Dropped 3 lines')]);
});

test('with nobody reading, run --json goes on answering, stops cleanly, and leaves whole lines', async () => {
  const project = new Project();
  try {
    const { room, replies } = project;
    await project.configure({ host: { stopTimeoutMs: 2000 } });
    const child = project.spawn('run --json', KEYS);
    // Node would otherwise discard the unread output when the child exits.
    child.stdout.on('readable', () => {});
    const stderr = text(child.stderr);
    await room.ready();
    for (let n = 1; n <= 80; n++) {
      replies.push('word '.repeat(600));
      await room.mention('general');
      await room.until(() => room.posts.length === n);
    }
    child.kill('SIGTERM');
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(await stderr).toMatch(/Dropped \d+ lines/);
    const lines = (await text(child.stdout)).trimEnd().split('\n');
    expect(lines.map((line) => JSON.parse(line).type)).toContain('host:ready');
  } finally {
    await project.dispose();
  }
}, 120_000);
