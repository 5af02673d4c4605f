import type { Rig } from '../platforms/rig.ts';
import { cutOff, down, FaultProxy, rateLimited, SEND, SYNC } from './fault-proxy.ts';
import { homeserver, people } from './homeserver.ts';
import { inThread, mention } from './person.ts';

/** Noor's room with Ada in it, whose host reaches the homeserver through a proxy. */
export async function matrixRig(): Promise<Rig> {
  const [noor, ada] = await people('noor', 'ada');
  const room = await noor.createRoom([ada], { name: 'garden' });
  await ada.join(room);
  const proxy = new FaultProxy(homeserver.url);
  const connections = () =>
    proxy.requests
      .map(({ line }) => line)
      .join('\n')
      .split('/whoami')
      .filter((lines) => /\/sync\?.*since=/.test(lines)).length;
  const spoilNextPost = (fault) =>
    new Promise<void>((done) => proxy.spoil(SEND, (response, forward) => fault(response, forward, done), 1));

  return {
    server: { platform: 'matrix', url: await proxy.listen(), token: ada.token, allowFrom: [noor.id] },
    settlesLostReceipts: true,
    listening: (times) => proxy.until(() => connections() >= times),
    ask: (text, thread) => noor.say(room, text, mention(ada), thread && inThread(thread)),
    newThread: () => noor.say(room, 'Tomatoes'),
    deleteThread: (thread) => noor.redact(room, thread),
    posts: async () =>
      (await noor.postsOf(ada, room)).map(({ body, thread, 'm.mentions': mentions }) => ({
        text: body,
        thread,
        // Without `m.mentions`, the older rule looks at the text.
        pingsEveryone: mentions ? mentions.room === true : body.includes('@room'),
      })),
    loseNextReceipt: (how) =>
      spoilNextPost((response, forward, done) => {
        if (how === 'hang') return forward((upstream) => upstream.resume().on('end', done));
        response.on('close', done);
        cutOff(response, forward);
      }),
    limitNextPost: (ms) =>
      spoilNextPost((response, _, done) => {
        rateLimited(ms)(response);
        done();
      }),
    async unreachable() {
      proxy.spoil(SYNC, down);
      proxy.cut(SYNC);
    },
    reachable: async () => proxy.mend(),
    close: () => proxy.close(),
  };
}
