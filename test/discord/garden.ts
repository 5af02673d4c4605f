import { setTimeout as sleep } from 'node:timers/promises';
import { openStore } from '../../index.ts';
import { createTestHost, ScriptedModel, type TestHost } from '../../testing/index.ts';
import { FakeDiscord } from './fake-discord.ts';

/** The quoted lines of a request's text: what others wrote. */
const quoted = (text: string) => text.match(/(?<=^> ).*/gm) ?? [];

let planted: Garden | undefined;

afterEach(async () => {
  try {
    await planted?.t?.stop();
  } finally {
    await planted?.discord.close();
    planted = undefined;
  }
});

/** Noor's guild, with Tam and the bot Ada in it. Ada answers each Q1 with A1. */
class Garden {
  t!: TestHost;
  readonly model = new ScriptedModel();
  readonly noor;
  readonly tam;
  readonly channel;
  readonly server;

  constructor(readonly discord: FakeDiscord) {
    [this.noor, this.tam] = [discord.user('Noor'), discord.user('Tam')];
    this.channel = discord.join('Allotment', this.noor, { channel: 'garden' });
    this.server = { platform: 'discord', url: discord.url, token: discord.token, allowFrom: [this.noor.id] };
    this.model.otherwise = ({ tail }) =>
      (
        quoted(tail)
          .join()
          .match(/\bQ\d+\b/g) ?? []
      )
        .join(' ')
        .replaceAll('Q', 'A') || [];
  }

  /** Starts the host, and does not wait for the connector. */
  async boot(changes = {}, agent = {}) {
    const mcpServers = { discord: { ...this.server, ...changes } };
    this.t = await createTestHost({ model: this.model, mcpServers, agent: { forks: false, ...agent } });
    return this;
  }

  /** Starts the host, and waits until Q0 has been answered, and so until the connector has caught up. */
  async start(changes = {}, agent = {}) {
    await this.boot(changes, agent);
    await this.discord.until(() => this.discord.gateway.identified);
    await this.answerTo('Q0');
    return this;
  }

  ask(text: string, channel = this.channel, more = {}) {
    return this.discord.say(this.noor, channel, `<@${this.discord.bot.id}> ${text}`, more);
  }

  async answerTo(question: string, channel = this.channel, more = {}) {
    this.ask(question, channel, more);
    return this.post(question.replace('Q', 'A'));
  }

  /** Waits for a post that has this text in it, and until the agent is idle. */
  async post(text: string) {
    const find = () => this.discord.posts.find(({ content }) => content.includes(text));
    await this.discord.until(find);
    await this.t.idle();
    return find();
  }

  /** Lets the host's time pass, while sockets and the library's real timers get their turn. */
  async passTimeUntil(condition: () => unknown) {
    for (let steps = 0; !condition(); steps++) {
      expect(steps).toBeLessThan(4000);
      await this.t.clock.advance(200);
      await sleep(2);
    }
  }

  /** Stops the host for so long that its session cannot be resumed. */
  async awayFor(ms: number, meanwhile: () => void) {
    await this.t.crash();
    this.discord.gateway.expire();
    this.discord.aheadMs += ms / 2;
    meanwhile();
    this.discord.aheadMs += ms / 2;
    this.discord.requests.length = 0;
    await this.t.restart();
  }

  /** All that the model has been shown of what others wrote, after Q0. */
  get heard() {
    return quoted(this.model.requests.at(-1)?.text ?? '').filter((line) => line !== '@Ada Q0');
  }

  /** What the host has said about the connection. */
  get complaints(): string[] {
    const traces = this.t.traces.filter(({ serverId }) => serverId === 'discord');
    return traces.filter(({ type }) => /diagnostic|disconnected/.test(type)).map(({ text, reason }) => text ?? reason);
  }

  async problems() {
    return (await this.t.host.findings()).map(({ problem }) => problem);
  }

  /** What `sayso doctor` finds, on the store of the host, which it stops. */
  async doctor() {
    await this.t.stop();
    const agents = { ada: { model: this.model, forks: false } };
    const { operator, close } = await openStore({ store: this.t.db, mcpServers: { discord: this.server }, agents });
    try {
      return (await operator.findings()).map(({ problem }) => problem);
    } finally {
      await close();
    }
  }
}

/** The people and their guild, before any host has started. */
export const plant = async () => (planted = new Garden(await new FakeDiscord().listen()));

export const garden = async (changes = {}, agent = {}) => (await plant()).start(changes, agent);
