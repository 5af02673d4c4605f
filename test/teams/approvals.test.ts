import { z } from 'zod';
import { describeMessage, tool, why } from '../../index.ts';
import { call } from '../../testing/index.ts';
import { HOUR, skip, start } from '../turns/kit.ts';

const BOSS = { author: { id: 'boss', name: 'Boss' } };
const refundOf = (amount, more) => call('refund', { amount, ...more });

async function shop({ run = () => 'Refunded.', rule, agent, ...options } = {}) {
  const ran = [];
  const refund = tool({
    name: 'refund',
    description: 'Refunds.',
    input: z.object({ amount: z.number(), note: z.string().optional() }),
    run: (input, context) => (ran.push({ input, context }), run()),
  });
  const toolRules = [{ tools: ['refund', 'chat--send_message'], approvers: ['chat/boss'], ...rule }];
  const settings = { forks: true, tools: [refund], toolRules, ...agent };
  const t = await start({ ...options, agent: settings });
  t.model.otherwise = ({ tail }) => /your call of .*?(?= · )/.exec(tail)?.[0] ?? [];
  const pending = async () => (await t.host.approvals()).map(({ id }) => id);
  async function say(text, more) {
    await t.room.mention('general', text, more);
    await t.idle();
  }
  const ended = async (count = 1) => (await t.until(() => t.traced('approval:ended').length >= count), t.idle());
  return Object.assign(t, { ran, pending, say, ended, settings, last: () => t.room.lines.at(-1) });
}

test('a call waits through a crash while others are answered, and then runs once, for the same people', async () => {
  const t = await shop();
  await t.play('general', refundOf(5), 'It is waiting.');
  const [id] = await t.pending();
  expect(t.room.lines[0]).toContain(
    `\`refund\` with:\n\`\`\`json\n{\n  "amount": 5\n}\n\`\`\`\nAn approver can answer \`approve ${id}\``,
  );
  expect(t.model.requests[1].results).toMatchObject([{ isError: false, text: expect.stringContaining(id) }]);
  await t.play('general', 'At noon.');
  await t.crash();
  await t.restart();
  expect(t.ran).toEqual([]);

  await t.host.approve(id);
  await expect(t.host.approve(id)).rejects.toThrow('approved already');
  await t.ended();
  expect(t.ran).toMatchObject([
    { input: { amount: 5 }, context: { people: ['chat/noor'], conversation: { channelId: 'general' } } },
  ]);
  expect([t.last(), await t.pending()]).toEqual([
    `general: your call of refund (${id}) was approved by operator, and has run`,
    [],
  ]);
  expect(describeMessage((await why(t.host, id))[0])).toContain('Refunded.');
});

test('an undo tells the model of a send that ran once it was approved', async () => {
  const t = await shop({ agent: { forks: false } });
  t.model.otherwise = skip;
  await t.play('general', call('chat--send_message', { channelId: 'ops', content: 'Shipped.' }), skip);
  await t.host.approve((await t.pending())[0]);
  await t.ended();
  await t.host.undo('ada');
  await t.play('general', skip);
  expect(t.model.requests.at(-1).text).toMatch(/you had sent: a call of send_message with .*Shipped\./);
});

test('in a chat only an approver can answer, in exactly those words, and no model reads the answer', async () => {
  const t = await shop();
  await t.play('general', refundOf(5), skip);
  const [id] = await t.pending();
  await t.say(`approve ${id}`);
  await t.until(() => t.last().includes('Only an approver'));
  t.model.script(skip, skip);
  await t.say(`don't approve ${id}`, BOSS);
  await t.say(`approve ${id}`, { ...BOSS, tags: ['chat:mention', 'chat:from-bot'] });
  expect(t.ran).toEqual([]);
  await t.say(`@ada Approve ${id}.`, BOSS);
  await t.ended();
  expect([t.ran.length, t.last()]).toEqual([1, expect.stringContaining('approved by chat/boss')]);
  expect(t.model.requests.at(-1).text).not.toContain('@ada');
});

test.each([
  ['was denied by chat/boss, and did not run', (t, id) => t.say(`deny ${id}`, BOSS)],
  ['was not approved in time, and did not run', async (t) => (await t.restart(), t.wait(24 * HOUR))],
])('the agent is woken when a call %s', async (words, end) => {
  const t = await shop();
  await t.play('general', refundOf(5), skip);
  const [id] = await t.pending();
  await end(t, id);
  await t.ended();
  await expect(t.host.approve(id)).rejects.toThrow(/denied|expired/);
  expect([t.ran, t.last()]).toEqual([[], expect.stringContaining(words)]);
});

test('a call that a crash cuts off is in doubt, and is not run again', async () => {
  const t = await shop({ run: () => new Promise(() => {}) });
  await t.play('general', refundOf(5), skip);
  await t.host.approve((await t.pending())[0]);
  await t.until(() => t.ran.length > 0 || t.traced('tool:started').length > 2);
  await t.crash();
  await t.restart();
  await t.ended();
  expect([t.ran.length, t.last()]).toEqual([1, expect.stringContaining('may or may not have taken effect')]);
});

test('a request that may have been posted is not repeated, and the model is told how it can still be answered', async () => {
  const t = await shop();
  t.room.failNextPublish('error');
  await t.play('general', refundOf(5), skip);
  await t.restart();
  await t.play('general', skip);
  const [id] = await t.pending();
  expect(t.model.requests.at(-1).text).toMatch(new RegExp(`may or may not have been posted.*"approve ${id}"`));
  expect(t.room.sent('channels/publish')).toHaveLength(1);
  await t.say(`approve ${id}`, BOSS);
  await t.ended();
  expect(t.ran).toHaveLength(1);
});

test('the approver sees every character of the arguments, and none of them as markup', async () => {
  const t = await shop();
  const note = '```\n\u202eup\u200b\u{e0041}';
  await t.play('general', refundOf(5, { note }), skip);
  const [, shown] = /```json\n([^`]*)\n```/.exec(t.room.lines[0]);
  expect([JSON.parse(shown), /^[ -~\n]*$/.test(shown)]).toEqual([{ amount: 5, note }, true]);
});

test('the same call twice is one request, and a bad one is none', async () => {
  const t = await shop();
  await t.play('general', [refundOf(5), refundOf(5), refundOf('five')], skip);
  expect([(await t.pending()).length, t.room.posts.length]).toEqual([1, 1]);
});

test('a send that waits for approval does not silence the turn', async () => {
  const t = await shop({ agent: { forks: false } });
  await t.play('general', ['Asking.', call('chat--send_message', { channelId: 'ops', content: 'Hi.' })], 'Asked.');
  expect(t.room.lines.filter((line) => !line.includes('asks for approval'))).toEqual([
    'general: Asking.',
    'general: Asked.',
  ]);
  await t.host.approve((await t.pending())[0]);
  await t.ended();
  expect(t.room.lines).toContain('ops: Hi.');
});

test("a script's call waits too", async () => {
  const t = await shop({ agent: { codeExecution: true } });
  await t.play('general', call('code_execution', { code: 'print(await refund({"amount": 7}))' }), skip);
  expect([t.ran, t.model.requests[1].results[0].text]).toEqual([[], expect.stringContaining('Not run yet')]);
  expect(await t.host.approvals()).toMatchObject([{ tool: 'refund', input: { amount: 7 } }]);
});

test('a single run cannot wait, so its call is refused', async () => {
  const t = await shop();
  t.model.script(refundOf(5), 'No.');
  await t.host.run('ada', 'Refund.');
  expect([t.ran, await t.pending(), t.model.requests[1].results[0].isError]).toEqual([[], [], true]);
});

test('the config as it is at the answer decides who may give it, and whether the call may run', async () => {
  const t = await shop();
  await t.play('general', refundOf(5), skip);
  const [id] = await t.pending();
  await t.restart({
    agent: { ...t.settings, toolRules: [{ tools: ['refund'], onlyFor: ['chat/tam'], approvers: ['chat/tam'] }] },
  });
  await t.say(`approve ${id}`, BOSS);
  expect(await t.pending()).toEqual([id]);
  await t.host.approve(id);
  await t.ended();
  expect([t.ran, t.last()]).toEqual([[], expect.stringContaining('and failed')]);
});

test('a channel that has buttons gets them', async () => {
  const t = await shop({ room: { channels: [{ id: 'general', posting: { buttons: true } }] } });
  const sent = [];
  t.room.on('channels/publish', (params, usual) => (sent.push(params.buttons), usual()));
  await t.play('general', refundOf(5), 'Waiting.');
  const [id] = await t.pending();
  expect(sent).toEqual([
    [
      { label: 'Approve', says: `approve ${id}` },
      { label: 'Deny', says: `deny ${id}` },
    ],
    undefined,
  ]);
});

test.each([
  [{ approvers: ['slack/boss'] }, 'agents.ada.toolRules[0].approvers[0]: no server "slack"'],
  [{ approvers: ['boss'] }, 'agents.ada.toolRules[0].approvers[0]: expected "server/id"'],
  [{ approvers: undefined }, 'agents.ada.toolRules[0]: give "onlyFor", "approvers" or both'],
])('the rule %j is a mistake', (rule, words) => expect(shop({ rule })).rejects.toThrow(words));
