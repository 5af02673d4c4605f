import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { tool } from '../../index.ts';
import { showInput } from '../../prompt/teams.ts';
import { call, createTestHost, ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { discordRig } from '../discord/rig.ts';
import { slackRig } from '../slack/rig.ts';
import { telegramRig } from '../telegram/rig.ts';

const INPUT = { note: '*a* _b_ ||c|| <@U1> <!here> &amp; \\ ``` [d](https://example.com/e_f)\n> g 🌱' };

const cleanups = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});

describe.each([
  ['Slack', slackRig],
  ['Discord', discordRig],
  ['Telegram', telegramRig],
])('buttons on %s', (_, newRig) => {
  /** A call waits for approval, which has been asked for at the top level or in a thread. */
  async function asked(inThread: boolean) {
    const rig = await newRig();
    const run = jest.fn(() => 'Refunded.');
    const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({ note: z.string() }), run });
    const model = new ScriptedModel().script(call('refund', INPUT), 'It is waiting.', 'It is settled.');
    const toolRules = [{ tools: ['refund'], approvers: [`platform/${rig.buttons.person}`] }];
    const t = await createTestHost({
      model,
      clock: new VirtualClock(Date.now()),
      agent: { tools: [refund], toolRules },
      mcpServers: { platform: rig.server },
    });
    cleanups.push(t.stop, rig.close);
    await rig.listening(1);
    const thread = inThread ? await rig.newThread() : null;
    await rig.ask('A refund, please.', thread ?? undefined);
    /** The libraries have real timers of their own. */
    async function posted(count: number) {
      while ((await rig.posts()).length < count) await sleep(5);
      await t.idle();
      return rig.posts();
    }
    await posted(2);
    return { rig, run, model, thread, posted };
  }

  test.each([false, true])('a press runs the call that was shown, once (in a thread: %s)', async (inThread) => {
    const { rig, run, model, thread, posted } = await asked(inThread);
    expect((await posted(2))[0].text).toContain(showInput(INPUT, 2));
    expect(run).not.toHaveBeenCalled();
    await rig.buttons.press('Approve');
    expect((await posted(3))[2]).toMatchObject({ text: 'It is settled.', thread });
    await rig.buttons.press('Approve');
    expect((await posted(4))[3]).toMatchObject({ text: expect.stringContaining('approved already'), thread });
    expect(run.mock.calls.map(([input]) => input)).toEqual([INPUT]);
    expect(model.requests).toHaveLength(3);
  });

  test('the other button denies it', async () => {
    const { rig, run, model, posted } = await asked(false);
    await rig.buttons.press('Deny');
    await posted(3);
    expect(model.requests[2].tail).toContain(`denied by platform/${rig.buttons.person}`);
    expect(run).not.toHaveBeenCalled();
  });
});
