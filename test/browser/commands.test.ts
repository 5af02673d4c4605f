import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { KEYS } from '../cli/project.ts';
import { newProject, open, page, turnPanel, type, URL_PATTERN, usePage, watchOutput } from './use-page.ts';

usePage();

const AS_IF_ON_A_TERMINAL = '--import=data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true';

async function startDemo(project, flags = '') {
  const env = { NODE_OPTIONS: AS_IF_ON_A_TERMINAL, TMPDIR: project.folder };
  const child = project.spawn(`demo ${flags}`.trim(), env, { stdio: 'pipe' });
  const printed = watchOutput(child);
  await printed(/Your turn/);
  await open(await printed(URL_PATTERN));
  return { child, printed };
}

async function shownCommand(verb) {
  await page.getByRole('button', { name: 'Open drafts' }).click();
  return turnPanel().locator('code', { hasText: verb }).first().innerText();
}

test('the demo and its page outlive an endpoint that fails', async () => {
  const project = newProject();
  const { printed } = await startDemo(project, `--model openai-compatible/m --base-url ${await project.modelUrl()}`);
  await printed(/The model failed/);
  await page.locator('.timeline h3 .badge', { hasText: 'failed' }).waitFor();
  await type('Message', 'Anyone?');
  await page.locator('.row', { hasText: 'Anyone?' }).waitFor();
}, 60_000);

test("the command that the demo's page gives for a draft works in the demo", async () => {
  const { child } = await startDemo(newProject());
  child.stdin.write(`${await shownCommand('resend')}\n`);
  await page.locator('.room .own', { hasText: 'Yes, go ahead.' }).waitFor();
  await page.getByText('No draft is open').waitFor();
}, 60_000);

test('the command that `inspect` gives for a draft works with the config that it was given', async () => {
  const project = newProject();
  await project.configure({ server: { access: 'open' } });
  renameSync(join(project.folder, 'sayso.json'), join(project.folder, 'other.json'));
  await project.run('run --json --config other.json');
  project.replies.push('Kept.');
  project.room.failNextPublish('no-echo');
  await project.room.mention('general');
  await open(await watchOutput(project.spawn('inspect --config other.json'))(URL_PATTERN));
  const command = await shownCommand('resend');
  expect(await project.sayso(command.replace(/^sayso /, ''), KEYS)).toMatchObject({ status: 0 });
  await page.getByText('No draft is open').waitFor();
}, 90_000);
