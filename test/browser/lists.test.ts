import { systemClock } from '../../adapters/clock.ts';
import { openStore } from '../../index.ts';
import { call } from '../../testing/index.ts';
import { borrowStore } from '../../visualiser/borrow-store.ts';
import { recordTwoDays, WEEKLY } from '../visualiser/two-days.ts';
import { bubble, exported, newHost, page, results, search, turnPanel, usePage, visit } from './use-page.ts';

usePage();

let days;
beforeAll(async () => (days = await recordTwoDays()));
afterAll(() => days.stop());

const cards = () => page.locator('.card');
const lit = (state) => page.locator(`[data-state="${state}"]:is([data-lit=active], [data-lit=ended])`).waitFor();
const taken = (chart) => page.locator(`[data-region=${chart}] [data-lit=taken]`).first().waitFor({ state: 'attached' });

test('approvals that wait come first, with their arguments, and lead to their turn with the call lit', async () => {
  const [{ id }] = await days.host.approvals();
  for (const [source, pending] of [
    [days.host, new RegExp(`Waiting[^]*refund[^]*#support[^]*"order": "41"[^]*chat/U17[^]*2030-01-09 09:02[^]*${id}`)],
    [await exported(days.host), /refund[^]*waits for approval/],
  ]) {
    await visit(source, { hash: '#view=approvals' });
    await page.getByText('The call was denied').waitFor();
    expect(await cards().allInnerTexts()).toEqual([expect.stringMatching(pending), expect.stringContaining('denied')]);
    await cards().first().getByRole('link', { name: 'Turn and charts' }).click();
    await turnPanel().getByText('I have asked for a refund.').waitFor();
    await lit('call.awaitingApproval');
  }
});

test('an approval that is answered stops waiting in the open page', async () => {
  const { host, model, stop } = await recordTwoDays();
  await visit(host, { hash: '#view=approvals' });
  await page.locator('header .badge').waitFor();
  model.otherwise = 'Refunded.';
  await host.approve((await host.approvals())[0].id);
  await page.getByText('was approved, and has run').waitFor();
  await page.locator('header .badge').waitFor({ state: 'detached' });
  await page.close();
  await stop();
});

test('a stopped store has its approvals, its schedules and the links between its agents', async () => {
  const { host, db, model, room, stop } = await recordTwoDays();
  await host.stop();
  const options = {
    store: db,
    mcpServers: { chat: { connect: room.connect } },
    agents: { ada: { model, schedules: [WEEKLY] } },
  };
  const source = borrowStore({ reach: async () => undefined, open: () => openStore(options) }, systemClock);
  for (const [view, card] of [
    ['approvals', /Waiting[^]*refund[^]*"order": "41"/],
    ['schedules', /Next run[^]*Post the open invoices/],
    ['links', /ada asked books[^]*Was order 38 paid/],
  ]) {
    await visit(source, { hash: `#view=${view}` });
    expect(await cards().first().innerText()).toMatch(card);
    await page.close();
  }
  await source.close();
  await stop();
});

test('the charts of a question and of a draft are lit in the step that moves them', async () => {
  const { agent, seq } = days.steps.find(({ event }) => event.type === 'publish-failed');
  await visit(days.host, { hash: `#${new URLSearchParams({ agent, step: seq })}` });
  await Promise.all([lit('draft.held'), lit('question.followingUp'), taken('question'), taken('draft')]);
});

test('schedules are listed by their next run, and found by their ids', async () => {
  const schedules = [
    { cron: '0 8 * * 5', note: 'Weekly.', to: '#ops' },
    { cron: '30 9 * * *', note: 'Daily.', to: '#general' },
  ];
  const { host } = await newHost({ agent: { schedules, timeZone: 'UTC' } });
  await visit(host, { hash: '#view=schedules', timezoneId: 'Asia/Tokyo' });
  await cards().first().waitFor();
  expect(await cards().allInnerTexts()).toEqual([
    expect.stringMatching(/Next run 2030-01-07 18:30[^]*#general[^]*Daily/),
    expect.stringMatching(/Next run 2030-01-11 17:00[^]*#ops[^]*Weekly/),
  ]);
  await search(await cards().first().locator('small').innerText());
  expect(await results().allInnerTexts()).toEqual([expect.stringMatching(/2030-01-07 18:30[^]*Daily/)]);

  await visit(await exported(days.host), { hash: '#view=schedules' });
  await page.getByText('A log does not hold schedules').waitFor();
});

test.each([true, false])("a link between agents leads to both sides' turns (forks: %s)", async (forks) => {
  const agents = { ada: { forks, servers: ['chat'], peers: ['bo'] }, bo: { servers: [] } };
  const kit = await newHost({ agents });
  kit.model.otherwise = ({ tail }) => {
    const [asked, told] = [/Ask (\w+)/.exec(tail), /from the agent ada[^]*?About "(\w+)/.exec(tail)];
    if (asked) return [`Asking ${asked[1]}.`, call('agent_ask', { agent: 'bo', message: `About "${asked[1]}"?` })];
    return told ? `Bo on ${told[1]}.` : call('skip_reply');
  };
  for (const [count, [channel, topic]] of [
    ['general', 'one'],
    ['ops', 'two'],
  ].entries()) {
    await kit.room.mention(channel, `Ask ${topic}`);
    await kit.until(() => kit.traced('agent:replied').length > count);
    await kit.idle();
  }
  for (const source of [kit.host, await exported(kit.host)]) {
    await visit(source, { hash: '#view=links' });
    const card = cards().filter({ hasText: 'About "one"?' });
    expect(await card.innerText()).toMatch(/^ada asked bo[^]*Answered/);
    for (const [side, words] of [
      ['ada', 'Asking one.'],
      ['bo', 'Bo on one.'],
    ]) {
      await card.getByText(`${side}’s turn`).click();
      await turnPanel().getByText(words).waitFor();
      await page.goBack();
    }
    await card.getByText('Their conversation').click();
    await bubble('Bo on one.').waitFor();
  }
});
