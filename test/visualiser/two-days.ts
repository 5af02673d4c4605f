import { z } from 'zod';
import { tool } from '../../index.ts';
import { call, createTestHost, httpError, ScriptedModel } from '../../testing/index.ts';

export const UNPOSTED = 'Invoice 2291 went out on the 3rd, to accounts@example.org.';
export const WEEKLY = { cron: '0 8 * * 5', note: 'Post the open invoices.', to: '#billing' };

const MINUTE = 60_000;
const [DANA, RAVI, MEI] = ['Dana Roy', 'Ravi', 'Mei'].map((name, at) => ({ author: { id: `U${at}7`, name } }));

const refund = tool({
  name: 'refund',
  description: 'Refunds.',
  input: z.object({ order: z.string() }),
  run: () => 'Done.',
});

/**
 * Yesterday, an agent asked another, a refund was denied, and Dana's answer was refused by the platform. Today, a refund
 * waits for approval, and Mei for a model that fails.
 */
export async function recordTwoDays() {
  const books = new ScriptedModel();
  const channels = ['billing', 'general', 'ops', 'support'].map((name, at) => ({
    id: `C0${at}48213`,
    label: `#${name}`,
  }));
  const kit = await createTestHost({
    room: { channels },
    agents: {
      ada: {
        peers: ['books'],
        tools: [refund],
        toolRules: [{ tools: ['refund'], approvers: ['chat/U17'] }],
        schedules: [WEEKLY],
      },
      books: { model: books, servers: [] },
    },
  });
  const { host, room, model, clock, idle } = kit;
  const [billing, general, ops, support] = channels.map(({ id }) => id);
  const turnsEnded = () => kit.traces.filter(({ type }) => type === 'turn:ended').length;

  async function ask(channel, text, who, rounds, turns = 1) {
    const expected = turnsEnded() + turns;
    model.script(...rounds);
    await room.mention(channel, text, who);
    await kit.until(() => turnsEnded() >= expected);
    await idle();
    await clock.advance(MINUTE);
  }

  await ask(general, 'Is the deploy done?', RAVI, ['It finished at 08:52, and all checks pass.']);
  await clock.advance(47 * MINUTE);
  books.script('Yes, it was paid on the 2nd.');
  const askBooks = call('agent_ask', { agent: 'books', message: 'Was order 38 paid?' });
  await ask(billing, 'Has order 38 been paid?', RAVI, [askBooks, 'I will ask.', 'Yes, on the 2nd.'], 3);
  await ask(support, 'Please refund order 40.', MEI, [call('refund', { order: '40' }), 'That needs approval.']);
  model.script('The refund was not approved.');
  const before = turnsEnded();
  await host.deny((await host.approvals())[0].id);
  await kit.until(() => turnsEnded() > before);
  await idle();

  await clock.advance(310 * MINUTE);
  room.failNextPublish('refuse');
  await ask(billing, 'Where is the invoice for December?', DANA, [UNPOSTED, call('skip_reply')], 2);

  await clock.advance(1080 * MINUTE);
  await room.say(billing, 'Did anyone hear back about that?', DANA);
  await clock.advance(MINUTE);
  await ask(support, 'Order 41 came broken.', MEI, [call('refund', { order: '41' }), 'I have asked for a refund.']);
  model.otherwise = httpError(401, { message: 'The key has expired.' });
  await ask(ops, 'Why is the queue backing up?', MEI, []);
  return Object.assign(kit, { billing, ops });
}
