import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { tool } from '../../index.ts';
import { call, createTestHost, ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { BOT, FakeSlack, NOOR } from './fake-slack.ts';

const cleanups = [];
export const atEnd = (cleanup) => cleanups.unshift(cleanup);
afterEach(async () => {
  const errors = [];
  for (const cleanup of cleanups.splice(0)) await Promise.resolve(cleanup()).catch((error) => errors.push(error));
  if (errors.length > 0) throw errors[0];
});

const quoted = (text) => text.match(/(?<=^> ).*/gm) ?? [];

export async function serve(slack = new FakeSlack()) {
  atEnd(() => slack.close());
  return slack.listen();
}

/** A host on a workspace. Its agent answers each Q1 with A1. */
class Bench {
  model = new ScriptedModel();

  constructor(slack) {
    this.slack = slack;
    this.model.otherwise = ({ tail }) =>
      quoted(tail)
        .join()
        .match(/\bQ\d+\b/g)
        ?.join(' ')
        .replaceAll('Q', 'A') ?? [];
  }

  async boot({ agent, ...server } = {}) {
    const mcpServers = { slack: { ...this.slack.server, ...server } };
    const clock = new VirtualClock(Date.now());
    this.t = await createTestHost({ model: this.model, clock, mcpServers, agent: { forks: false, ...agent } });
    atEnd(() => this.t.stop());
    return this;
  }

  async restart() {
    const { connections } = this.slack;
    await this.t.restart();
    await this.listening(connections + 1);
  }

  async listening(times) {
    const { slack } = this;
    await slack.until(() => slack.connections >= times);
    // Such an event says nothing, but is taken only once its channel has been caught up.
    const ts = `${Math.ceil((Date.now() + slack.aheadMs) / 1000) + 1}.000000`;
    for (const [channel, { isMember }] of slack.channels)
      if (isMember) slack.push({ type: 'message', subtype: 'channel_topic', channel, ts });
    await this.seen();
  }

  /** Waits until all that was said has been taken in, and the agent is idle. Events are taken in order. */
  async seen() {
    const { slack } = this;
    slack.push({ type: 'nothing' });
    const last = slack.envelopes.at(-1);
    await slack.until(() => last.isAcked);
    await this.t.idle();
  }

  /** Moves the clock on until something has happened, in steps so small that no request times out on its way. */
  async until(condition, stepMs = 250) {
    while (!condition()) await Promise.all([this.t.clock.advance(stepMs), sleep(2)]);
  }

  ask(text, more, person = NOOR) {
    return this.slack.say(person, `<@${BOT}> ${text}`, more);
  }

  posts(channel) {
    return this.slack.postsIn(channel).map(({ text, thread }) => (thread ? [text, thread] : text));
  }

  /** The findings, less those about a person who has had no answer. */
  async problems() {
    const problems = (await this.t.host.findings()).map(({ problem }) => problem);
    return problems.filter((problem) => !problem.includes('no turn has answered'));
  }

  /** All that the model has been shown of what others wrote. */
  get heard() {
    return quoted(this.model.requests.at(-1)?.text ?? '');
  }
}

export const boot = (slack, settings) => new Bench(slack).boot(settings);

export async function bench(settings, slack) {
  const b = await boot(slack ?? (await serve()), settings);
  await b.listening(1);
  return b;
}

const report = tool({
  name: 'report',
  description: 'Makes one.',
  input: z.object({}),
  run: () => ({ content: [{ type: 'file', name: 'q3.zip', mimeType: 'application/zip', data: btoa('BYTES') }] }),
});

/** An agent's settings, and the rounds in which it posts `Here.` and a file. */
export const reporting = {
  agent: { tools: [report] },
  rounds: [
    call('report'),
    ({ tail }) => call('channel_publish', { content: 'Here.', files: [/\(file (\w+),/.exec(tail)[1]] }),
    [],
  ],
};
