/** Every release must open what tools/make-fixtures.ts wrote in each format, and take up all of its work. */
import { cpSync } from 'node:fs';
import { assertReplays, Room, ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { filter, firstValueFrom } from 'rxjs';
import { quoted } from '../admission/start.ts';
import { newFolder, startHost } from './folders.ts';

function copyOf(format, name) {
  const store = newFolder();
  cpSync(`test/fixtures/format-${format}/${name}`, store, { recursive: true });
  return store;
}

async function open(format) {
  const store = copyOf(format, 'store');
  const clock = new VirtualClock();
  const room = new Room({ clock });
  const [ada, bo, cy] = [new ScriptedModel(), new ScriptedModel(), new ScriptedModel()];
  let answer;
  ada.script(() => new Promise((resolve) => (answer = resolve)));
  const host = await startHost({
    store,
    clock,
    mcpServers: { chat: { connect: room.connect } },
    agents: {
      ada: { model: ada, servers: ['chat'], proseRouting: 'hybrid' },
      bo: { model: bo, servers: [] },
      cy: { model: cy, servers: [] },
    },
  });
  await ada.requested();
  return { host, room, clock, ada, bo, cy, answer };
}

describe.each([1, 2])('in a store of format %i', (format) => {
  test('the history is there, and a message that it holds is still a repeat', async () => {
    const { host, room, ada } = await open(format);
    expect(quoted(ada.requests[0].text)).toEqual(['Which colour?', 'Which day?', 'Which hour?', 'Which room?']);
    expect(ada.requests[0].text).toContain('Teal.');
    expect(await room.mention('general', 'Which colour?', { messageId: 'm1' })).toMatchObject({ accepted: true });
    expect(await host.mentions('m1')).toMatchObject([{ agent: 'ada', item: 1 }]);
  });

  test('the open draft can be resent, and the unconfirmed one only on purpose', async () => {
    const { host, room } = await open(format);
    const drafts = await host.drafts();
    expect(drafts).toMatchObject([
      { text: 'Noon.', state: 'unconfirmed' },
      { text: 'Tuesday.', state: 'held' },
    ]);
    await expect(host.resend(drafts[0].id)).rejects.toThrow('confirmDuplicate');
    await host.resend(drafts[1].id);
    expect(room.lines).toEqual(['ops: Tuesday.']);
  });

  test('the live turn goes on in private, and its owed complete is sent', async () => {
    const { host, room, answer } = await open(format);
    const withheld = firstValueFrom(host.traces$.pipe(filter(({ type }) => type === 'prose:withheld')));
    answer('Another thought.');
    expect(await withheld).toMatchObject({ cause: 'envelope' });
    await host.stop();
    expect(room.lines).toEqual([]);
    expect(room.sent('channels/outgoing/complete')).toMatchObject([
      { channelId: 'general', content: [{ text: 'Looking.' }] },
    ]);
  });

  test('the timer fires at its time, and the pause holds its wake until it is lifted', async () => {
    const { host, clock, bo, cy } = await open(format);
    expect((await host.status()).agents.slice(1)).toMatchObject([
      { name: 'bo', state: 'idle', wakes: [{ cause: 'self-wake', dueAt: clock.now() + 3_600_000 }] },
      { name: 'cy', state: 'paused', unread: 1 },
    ]);
    await host.abort('ada');
    await clock.advance(3_600_000);
    expect(quoted((await bo.requested()).text)).toEqual(['Look again in an hour.']);
    expect(cy.requests).toEqual([]);
    await host.resume('cy');
    expect(quoted((await cy.requested()).text)).toEqual(['When you are back.']);
  });

  test('the exported log and the journal in the store both replay whole', async () => {
    const whole = { agents: 3, joinedLate: 0 };
    expect(await assertReplays(`test/fixtures/format-${format}/log.jsonl`)).toMatchObject(whole);
    expect(await assertReplays((await open(format)).host)).toMatchObject(whole);
  });

  test("status has an agent's usage from before the upgrade", async () => {
    const { host } = await open(format);
    expect((await host.status()).agents.find(({ name }) => name === 'ada').usage.inputTokens).toBeGreaterThan(0);
  });
});

test('undo goes back as far as the upgrade from format 1, and says that it cannot go further', async () => {
  const { host, bo } = await open(1);
  const turn = async () => {
    const ended = firstValueFrom(host.traces$.pipe(filter(({ type }) => type === 'turn:ended')));
    await Promise.all([ended, host.nudge('bo')]);
  };
  bo.script('After the upgrade.', 'Again.');
  await expect(host.undo('bo')).rejects.toThrow('upgraded from format 1 cannot be reached');
  await turn();
  await expect(host.undo('bo', 2)).rejects.toThrow(/only 1 turn to undo.*format 1/);
  await host.undo('bo');
  await turn();
  expect(quoted(bo.requests[1].text)).toEqual(['Look again in an hour.']);
  expect(bo.requests[1].prompt.slice(0, -1)).toEqual(bo.requests[0].prompt.slice(0, -1));
});

describe('the forks of a store of format 2', () => {
  async function openShop() {
    const clock = new VirtualClock();
    const room = new Room({ clock, idPrefix: 'new-', tools: { read: () => 'Paid in full.' } });
    const model = new ScriptedModel();
    model.otherwise = ({ text }) => `About: ${text.match(/Paid in full|Chase the payment|May I write|backup/)}`;
    const host = await startHost({
      store: copyOf(2, 'forks-store'),
      clock,
      mcpServers: { chat: { connect: room.connect } },
      agents: { ada: { model, toolRules: [{ tools: ['chat--read'], approvers: ['chat/boss'] }] } },
    });
    async function posted(count) {
      if (room.lines.length < count) await firstValueFrom(host.steps$.pipe(filter(() => room.lines.length >= count)));
      return room.lines.at(-1);
    }
    expect(await posted(1)).toBe('ops: About: backup');
    return { host, clock, posted };
  }

  test('run a call that is approved after the upgrade', async () => {
    const { host, posted } = await openShop();
    await host.approve((await host.approvals())[0].id);
    expect(await posted(2)).toBe('general: About: Paid in full');
  });

  test('keep their schedule', async () => {
    const { clock, posted } = await openShop();
    await clock.advance(600_000);
    expect(await posted(2)).toBe('general: About: Chase the payment');
  });

  test('read what a stranger wrote, once they are let in', async () => {
    const { host, posted } = await openShop();
    await host.allow('chat/noor');
    expect(await posted(2)).toBe('dm-noor: About: May I write');
  });

  test('can be searched', async () => {
    const { host } = await openShop();
    expect((await host.search('invoice paid')).items).toMatchObject([{ text: 'Is the invoice paid?', mood: 'done' }]);
  });
});
