import {
  atStep,
  newHost,
  newProject,
  open,
  page,
  turnPanel,
  type,
  URL_PATTERN,
  usePage,
  visit,
  watchOutput,
} from './use-page.ts';

usePage();

const HOST_DOWN = 'The host is not running';

async function runAndInspect() {
  const project = newProject();
  await project.configure({ agent: { forks: false }, server: { access: 'open' } });
  const host = await project.run();
  return { project, host, url: await watchOutput(project.spawn('inspect'))(URL_PATTERN) };
}

test('the page says that a killed host is down, and goes on when it is back', async () => {
  const { project, host, url } = await runAndInspect();
  project.replies.push('First.');
  const held = project.room.holdNextPublish();
  await open(url);
  await project.room.mention('general');
  await held.reached;
  await turnPanel().getByText('First.').waitFor();

  host.child.kill('SIGKILL');
  await page.getByText(HOST_DOWN).waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(/under way|is running|Live/);

  await project.run();
  await page.getByRole('button', { name: /Live/ }).waitFor();
  await project.room.mention('ops', 'Back again?');
  await page.locator('.row', { hasText: 'Back again?' }).waitFor();
  expect(await page.getByText(HOST_DOWN).count()).toBe(0);
}, 90_000);

test('the first load after a clean stop reads the store', async () => {
  const { project, host, url } = await runAndInspect();
  project.replies.push('Here.');
  await project.room.mention('general', 'Before the stop.');
  await project.room.until(() => project.room.posts.length > 0);
  host.child.kill('SIGTERM');
  await host.closed;

  await open(url);
  await page.locator('.row', { hasText: 'Before the stop.' }).or(page.getByRole('alert')).first().waitFor();
  expect(await page.getByRole('alert').allInnerTexts()).toEqual([]);
  await page.getByText(HOST_DOWN).waitFor();
}, 90_000);

test('offline, the page keeps the room and the typed words, is not live, and then goes on by itself', async () => {
  const { host, room, model, steps, idle } = await newHost();
  model.script('One.', 'Two.');
  await room.mention('general');
  await idle();
  await visit(host, { room });
  await atStep(steps.length);
  await page.locator('.room .own').waitFor();

  await page.context().setOffline(true);
  await page.getByRole('alert').waitFor();
  await type('Message', 'Still there?');
  expect(await page.locator('.room article').count()).toBe(2);
  await page.locator('.room .note').waitFor();
  expect(await page.getByRole('button', { name: /Live/ }).count()).toBe(0);
  await page.getByLabel('Previous step').click();

  await page.context().setOffline(false);
  await atStep(steps.length - 1);
  expect(await page.getByRole('alert').count()).toBe(0);
  await page.getByRole('button', { name: 'Send' }).click();
  await page.locator('.room .own', { hasText: 'Two.' }).waitFor();
  expect(room.transcript.at(-2).text).toBe('Still there?');
});
