import { createTestHost, ScriptedModel } from '../../testing/index.ts';
import { FaultProxy, SEND, SYNC } from './fault-proxy.ts';
import { homeserver, people } from './homeserver.ts';
import { mention } from './person.ts';

export { SEND, SYNC };

/** The quoted lines of a request's text: what others wrote. */
export const quoted = (text) => text.match(/(?<=^> ).*/gm) ?? [];

const cleanups = [];
export const atEnd = (cleanup) => cleanups.unshift(cleanup);

// Only watched: a call shows that a request has begun, which the proxy learns some time later.
const fetches = jest.spyOn(globalThis, 'fetch').mock;

afterEach(async () => {
  const errors = [];
  for (const cleanup of cleanups.splice(0)) await Promise.resolve(cleanup()).catch((error) => errors.push(error));
  if (errors.length > 0) throw errors[0];
});

/** Noor's room, with Tam and Ada in it. Ada's host reaches the homeserver through a proxy, and answers each Q1 with A1. */
class Garden {
  model = new ScriptedModel();
  proxy = new FaultProxy(homeserver.url);

  async plant() {
    [this.noor, this.tam, this.ada] = await people('noor', 'tam', 'ada');
    this.room = await this.noor.createRoom([this.tam, this.ada], { name: 'garden' });
    await Promise.all([this.tam.join(this.room), this.ada.join(this.room)]);
    this.server = {
      platform: 'matrix',
      url: await this.proxy.listen(),
      token: this.ada.token,
      allowFrom: [this.noor.id],
    };
    atEnd(() => this.proxy.close());
    this.model.otherwise = ({ tail }) =>
      [
        ...new Set(
          quoted(tail)
            .join()
            .match(/\bQ\d+\b/g),
        ),
      ]
        .join(' ')
        .replaceAll('Q', 'A') || [];
    return this;
  }

  /** Starts the host, and does not wait for the connector. */
  async boot(changes) {
    const mcpServers = { matrix: { ...this.server, ...changes } };
    this.t = await createTestHost({ model: this.model, mcpServers, agent: { forks: false } });
    atEnd(() => this.t.stop());
  }

  /** Starts the host, and waits until the connector listens for news. */
  async start(changes) {
    await this.boot(changes);
    await this.listening();
    return this;
  }

  listening() {
    return this.proxy.until(() => this.proxy.matching(/\/sync\?.*since=/).length);
  }

  /** Synapse keeps its answer to the sync that was waiting, and gives it to the next start. So some chatter goes first. */
  async crash() {
    await this.t.crash();
    await this.tam.say(this.room, 'Gone?');
  }

  ask(question, ...more) {
    return this.noor.say(this.room, question, mention(this.ada), ...more);
  }

  /** Waits until the connector has been given `text` in a sync and has come back for more, and the agent is idle. */
  async seen(text) {
    const earlierSyncs = () => this.proxy.matching(SYNC).slice(0, -1);
    await this.proxy.until(() => earlierSyncs().some(({ answer }) => answer.includes(text)));
    await this.t.idle();
  }

  /** Waits until the connector has seen Ada's own joining of a room. */
  async joined(room) {
    const earlierSyncs = () => this.proxy.matching(SYNC).slice(0, -1);
    const hasRoom = ({ answer }) => answer.endsWith('}') && JSON.parse(answer).rooms?.join?.[room];
    await this.proxy.until(() => earlierSyncs().some(hasRoom));
  }

  /** Keeps what `write` sends unread until the connector has seen the event that it resolves to. */
  async unread(write) {
    await this.t.host.pause('ada');
    await this.seen(await write());
    await this.t.host.resume('ada');
    await this.t.idle();
  }

  /** Waits for the host's `count`th post in all. Resolves to Ada's posts in a room. */
  async posts(count, room = this.room) {
    await this.t.until(() => this.t.traced('mcpl:speech-routed').length >= count);
    await this.t.idle();
    return this.noor.postsOf(this.ada, room);
  }

  async answers(count, room) {
    return (await this.posts(count, room)).map(({ body }) => body);
  }

  /** Moves the clock on until the connector begins a request, and no further, so that none times out on its way. */
  async retry(pattern = /./) {
    const isMatch = ([url, { method }]) => `${url}`.startsWith(this.server.url) && pattern.test(`${method} ${url}`);
    const before = fetches.calls.length;
    while (!fetches.calls.slice(before).some(isMatch)) expect(await this.t.clock.next()).toBe(true);
  }

  /** Waits for the host to say something of the kind about the connection. */
  complaint(pattern) {
    return this.t.until(() => this.complaints.find((text) => pattern.test(text)));
  }

  /** All that the model has been shown of what others wrote. */
  get heard() {
    return quoted(this.model.requests.at(-1)?.text ?? '');
  }

  /** What the host has said about the connection. */
  get complaints() {
    const traces = this.t.traces.filter(({ serverId }) => serverId === 'matrix');
    return traces.filter(({ type }) => /diagnostic|disconnected/.test(type)).map(({ text, reason }) => text ?? reason);
  }
}

/** The people and their room, before any host has started. */
export const plant = () => new Garden().plant();

export const garden = async (changes) => (await plant()).start(changes);
