import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { Project } from '../cli/project.ts';

jest.setTimeout(180_000);

const tutorial = readFileSync('docs/tutorial.md', 'utf8');
const blocks = (language) =>
  [...tutorial.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))].map(([, code]) => code);

let project;
beforeEach(() => {
  project = new Project();
  symlinkSync(resolve('node_modules'), join(project.folder, 'node_modules'));
});
afterEach(() => project.dispose());

test("the tutorial's tool, missing reply and wake rule work as it says", async () => {
  const [tools, wake] = blocks('jsonc').map((line) => parse(`{${line}}`, [], { allowTrailingComma: true }));
  const [reloaded, story] = blocks('console');
  const { room } = project;
  await project.configure();
  const host = await project.run('run');
  await room.setChannel({ id: 'garden' });

  writeFileSync(join(project.folder, 'tools.mjs'), blocks('js')[0]);
  await project.configure({ agent: tools });
  expect(`$ npx sayso reload\n${(await project.sayso('reload')).stdout}`).toBe(reloaded);

  const { messageId } = await room.say('garden', 'Is anyone there?');
  await host.until(() => host.stdout.includes(messageId));
  const { stdout } = await project.sayso(`why ${messageId}`);
  expect(stdout).toContain(story.slice(story.indexOf('  Gate')));

  await project.configure({ agent: { ...tools, ...wake } });
  await project.sayso('reload');
  project.replies.push('I am here.');
  await room.say('garden', 'And now?');
  await room.until(() => room.posts.length > 0);
  expect(room.lines).toEqual(['garden: I am here.']);
  expect(project.requests[0]).toContain('Rolls a die.');
});
