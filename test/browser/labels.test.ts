import { call } from '../../testing/index.ts';
import { exported, newHost, page, storyOf, toCharts, turnPanel, type, usePage, visit } from './use-page.ts';

usePage();

const idOf = (index) => `1234567890123456${String(index).padStart(3, '0')}`;
const channels = Array.from({ length: 120 }, (_, n) => ({ id: idOf(n), label: n === 117 ? '#billing' : `#team-${n}` }));

async function withForks() {
  const kit = await newHost({ agent: { forks: true }, room: { channels } });
  kit.model.otherwise = ({ tail }) => (tail.includes('[message]') ? 'Yes.' : call('skip_reply'));
  for (const { id, label } of channels) {
    if (label === '#billing') kit.room.failNextPublish('refuse');
    await kit.room.mention(id, `Asked in ${label}.`, { messageId: `in-${label}` });
    await kit.idle();
  }
  return kit;
}

const picker = () => page.getByLabel('Agent', { exact: true });

test("a fork is shown and found by its conversation's label, in a store and in a log", async () => {
  const { host } = await withForks();
  for (const source of [await exported(host), host]) {
    await visit(source);
    await picker().click();
    await page.locator('.agents .line').first().waitFor();
    expect(await page.locator('.agents .popup').innerText()).not.toMatch(/\d{19}/);
    await type('Agent', 'BILLING');
    await page.locator('.row', { hasText: 'Asked in #billing.' }).waitFor();
    expect(await picker().inputValue()).toBe('ada/#billing');
    await type('Agent', idOf(7));
    await page.locator('.row', { hasText: 'Asked in #team-7.' }).waitFor();
  }

  expect(await storyOf('in-#billing')).toContain('reached ada/#billing');
  await toCharts();
  await page.getByRole('button', { name: 'Open drafts' }).click();
  await turnPanel().getByText('ada/#billing').waitFor();
}, 90_000);
