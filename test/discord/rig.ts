import type { Rig } from '../platforms/rig.ts';
import { FakeDiscord, POST } from './fake-discord.ts';

export async function discordRig(): Promise<Rig> {
  const discord = await new FakeDiscord().listen();
  const { gateway, channels } = discord;
  const noor = discord.user('Noor');
  const garden = discord.join('Allotment', noor, { channel: 'garden' });
  return {
    server: { platform: 'discord', url: discord.url, token: discord.token, allowFrom: [noor.id] },
    settlesLostReceipts: true,
    listening: (times) => discord.until(() => gateway.identified + gateway.resumed >= times),
    ask: async (text, thread) =>
      void discord.say(noor, channels.get(thread ?? garden.id), `<@${discord.bot.id}> ${text}`),
    newThread: async () => discord.thread(garden).id,
    deleteThread: async (thread) => discord.remove(channels.get(thread)),
    posts: async () =>
      discord.posts.map(({ content, channel_id, mention_everyone }) => ({
        text: content.replace(/(```[^]*?```)|\\(\W|_)/g, '$1$2'),
        thread: channel_id === garden.id ? null : channel_id,
        pingsEveryone: mention_everyone,
      })),
    buttons: {
      person: noor.id,
      press(label) {
        const interaction = discord.press(
          noor,
          discord.posts.findLast(({ components }) => components),
          label,
        );
        return discord.until(() => interaction.response?.type === 6);
      },
    },
    loseNextReceipt: (how) =>
      discord.breakNext(POST, (response, act) => {
        act();
        if (how === 'cut') response.destroy();
      }),
    limitNextPost: (ms) => discord.limitNext(POST, ms),
    async unreachable() {
      discord.isReachable = false;
      gateway.drop();
      gateway.expire();
    },
    reachable: async () => void (discord.isReachable = true),
    close: () => discord.close(),
  };
}
