import { call, httpError } from '../../testing/index.ts';
import { atStep, bubble, exported, newHost, page, storyOf, turnPanel, turnText, usePage, visit } from './use-page.ts';

usePage();

const badge = (fate) => page.locator(`.segment .badge:text-is("${fate}")`).waitFor();

async function drafted() {
  const kit = await newHost();
  kit.model.script('The invoice is paid.', call('skip_reply'), 'Something else.');
  kit.room.failNextPublish('refuse');
  await kit.room.mention('general');
  await kit.idle();
  await kit.clock.advance(60_000);
  await kit.room.mention('ops');
  await kit.idle();
  return Object.assign(kit, { draft: (await kit.host.drafts())[0] });
}

test('a draft that is resent is published in its turn, in the open page and in a log', async () => {
  const { host, draft } = await drafted();
  await visit(host, { hash: '#step=3' });
  await badge('drafted');
  await host.resend(draft.id, { to: '#ops' });
  await badge('published');
  expect(await page.locator('.segment').innerText()).toMatch(/published #ops/);

  await visit(await exported(host), { hash: '#step=3' });
  await badge('published');
  expect(await storyOf('m1')).toMatch(/published to #ops[^]*At first it was kept as a draft/);
  expect(await bubble('The invoice is paid.').innerText()).toMatch(/delivered later Published to #ops/);
});

test('a draft that is dismissed says so in its turn', async () => {
  const { host, draft } = await drafted();
  await host.dismiss(draft.id);
  await visit(host, { hash: '#step=3' });
  await badge('dismissed');
});

test('a late receipt ends the doubt in its turn', async () => {
  const { host, room, model, clock, idle } = await newHost();
  model.script('Slow.', call('skip_reply'));
  const held = room.holdNextPublish();
  await room.mention('general');
  await held.reached;
  await clock.advance(120_000);
  await idle();
  await visit(host, { hash: '#step=3' });
  await turnPanel().getByText('may have been posted').waitFor();
  held.release();
  await badge('published');
  expect(await turnText()).not.toMatch(/may have been posted|drafted/);
});

test('a call that runs, and one that a crash cut off, each say so', async () => {
  const kit = await newHost({ room: { tools: { slow: () => new Promise(() => {}) } } });
  kit.model.script(call('chat--slow'), 'Sorry.');
  await kit.room.mention('general');
  await kit.room.until(() => kit.room.calls.length > 0);
  await visit(kit.host, { hash: '#step=3' });
  await turnPanel().getByText('chat--slow is running').waitFor();

  await kit.crash();
  await kit.restart();
  await kit.idle();
  await visit(kit.host, { hash: '#step=3' });
  await turnPanel().getByText('was cut off by a crash').waitFor();
});

test('a script is shown as it was written, and a cut is marked', async () => {
  const { host, room, model, idle } = await newHost();
  const code = `for name in ["a", "b"]:\n    print(name)\n${'# more\n'.repeat(100)}`;
  model.script(call('code_execution', { code }), 'Done.');
  await room.mention('general');
  await idle();
  await visit(host, { hash: '#step=3' });
  await atStep(3);
  for (const panel of [turnPanel(), page.getByLabel('This step')]) {
    expect(await panel.innerText()).toContain('for name in ["a", "b"]:\n    print(name)\n');
    expect(await panel.innerText()).toContain('first 500 characters');
  }
});

test('a turn that failed says so first, and is marked in the timeline', async () => {
  const { host, room, model, idle } = await newHost();
  model.script(httpError(401, { message: 'Wrong key.' }));
  await room.mention('general');
  await idle();
  await visit(host, { hash: '#step=2' });
  await atStep(2);
  expect(await turnText()).not.toContain('It wrote no prose');
  expect(await turnPanel().locator('.note').innerText()).toMatch(/failed[^]*Wrong key/);
  await page.locator('.timeline h3 .badge', { hasText: 'failed' }).waitFor();
});

test('an open draft gives its reason in words, and leads to the turn that wrote it', async () => {
  const { host, draft, steps } = await drafted();
  await visit(host);
  await atStep(steps.length);
  await page.getByRole('button', { name: 'Open drafts' }).click();
  await turnPanel().getByText(draft.id).first().waitFor();
  expect(await turnText()).toMatch(/because its target was bad, or its delivery was not confirmed/);
  await page.getByRole('button', { name: 'Go to its turn' }).click();
  await atStep(3);
  expect(await turnText()).toMatch(/Woken by a message[^]*The invoice is paid/);
});
