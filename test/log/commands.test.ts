import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Project } from '../cli/project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

test('why and export read a running host and a stopped store, and replay exits with 1 for a bad log', async () => {
  await project.configure();
  const host = await project.run();
  project.replies.push('Here.');
  await project.room.mention('general', 'Marzipan?', { messageId: 'asked' });
  await host.until(() => host.stdout.includes('agent:idle'));
  expect((await project.sayso('why asked')).stdout).toContain('published to #general (chat / general)');
  expect((await project.sayso('export --out log.jsonl')).stdout).toContain('Wrote 4 steps of 1 agent to log.jsonl');

  host.child.kill('SIGTERM');
  await host.closed;
  const stories = JSON.parse((await project.sayso('why asked --json')).stdout);
  expect(stories).toMatchObject([{ decision: 'wake', turns: [{ segments: [{ text: 'Here.', fate: 'published' }] }] }]);
  expect(await project.sayso('why other')).toMatchObject({ status: 1, stderr: expect.stringContaining('expired') });

  expect(await project.sayso('replay log.jsonl')).toMatchObject({
    status: 0,
    stdout: 'Replayed 4 steps of 1 agent, with no divergence.\n',
  });
  const log = readFileSync(join(project.folder, 'log.jsonl'), 'utf8');
  writeFileSync(join(project.folder, 'changed.jsonl'), log.replace('"locus"', '"disabled"'));
  writeFileSync(join(project.folder, 'short.jsonl'), log.slice(0, -5));
  expect(await project.sayso('replay changed.jsonl')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Replay diverged at step 2 of ada/chat/general (changed.jsonl, line 3).'),
  });
  expect(await project.sayso('replay short.jsonl')).toMatchObject({
    status: 1,
    stderr: 'short.jsonl, line 6: this line stops half way. The log was cut short: export or copy it again.\n',
  });
});
