import type { Rig } from '../platforms/rig.ts';
import { BOT, FakeTelegram, NOOR } from './fake-telegram.ts';

/** A forum to which Noor, who is known, has added the bot. */
export async function telegramRig(): Promise<Rig & { fake: FakeTelegram; group: number }> {
  const fake = await new FakeTelegram().listen();
  const group = fake.group('garden');
  fake.setStatus(group, NOOR, 'member');
  return {
    fake,
    group,
    server: { platform: 'telegram', url: fake.url, token: fake.token, allowFrom: [String(NOOR.id)] },
    settlesLostReceipts: false,
    listening: async (times) => void (await fake.until(() => fake.listeners >= times)),
    ask: async (text, thread) => void fake.say(group, NOOR, `@${BOT.username} ${text}`, { topic: Number(thread ?? 0) }),
    newThread: async () => String(fake.topic(group)),
    deleteThread: async (thread) => void fake.rooms.get(group)!.topics.delete(Number(thread)),
    posts: async () =>
      fake.posts(group).map(({ text = '', message_thread_id }) => ({
        text,
        thread: message_thread_id?.toString() ?? null,
        // Telegram has no way to.
        pingsEveryone: false,
      })),
    buttons: {
      person: String(NOOR.id),
      async press(label) {
        const id = fake.press(
          fake.posts(group).findLast(({ reply_markup }) => reply_markup)!,
          NOOR,
          label,
        );
        await fake.until(() => fake.called('answerCallbackQuery').some((args) => args.callback_query_id === id));
      },
    },
    loseNextReceipt: (how) =>
      fake.intercept('sendMessage', (response, act) => {
        act();
        if (how === 'cut') response.destroy();
      }),
    limitNextPost: (ms) => fake.failNext('sendMessage', 429, 'Too Many Requests', { retry_after: ms / 1000 }),
    async unreachable() {
      await fake.drained();
      fake.isReachable = false;
      fake.cutPoll();
    },
    reachable: async () => void (fake.isReachable = true),
    close: () => fake.close(),
  };
}
