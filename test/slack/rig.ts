import type { Rig } from '../platforms/rig.ts';
import { cut, hang, limited } from './fake-server.ts';
import { BOT, FakeSlack, NOOR } from './fake-slack.ts';

export async function slackRig(): Promise<Rig> {
  const slack = await new FakeSlack().listen();
  const now = <Value>(value: Value) => Promise.resolve(value);
  return {
    server: slack.server,
    settlesLostReceipts: true,
    listening: (times) => slack.until(() => slack.connections >= times),
    ask: (text, thread_ts) => now(void slack.say(NOOR, `<@${BOT}> ${text}`, { thread_ts })),
    newThread: () => now(slack.say(NOOR, 'A new topic')),
    // A parent goes for good only once its replies have.
    deleteThread(thread) {
      const [{ messages }] = slack.channels.values();
      for (const { ts } of messages.filter(({ thread_ts }) => thread_ts === thread).reverse()) slack.delete(ts);
      return now(undefined);
    },
    posts: () => now(slack.postsIn()),
    buttons: {
      person: NOOR,
      press(label) {
        const envelope = slack.press(NOOR, label);
        return slack.until(() => envelope.isAcked);
      },
    },
    loseNextReceipt: (how) => slack.next('chat.postMessage', { cut, hang }[how]),
    limitNextPost: (ms) => slack.next('chat.postMessage', limited(Math.ceil(ms / 1000))),
    unreachable() {
      slack.isReachable = false;
      return now(slack.dropSockets());
    },
    reachable: () => now(void (slack.isReachable = true)),
    close: () => slack.close(),
  };
}
