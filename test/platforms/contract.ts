/** What every built-in connector owes a host, whatever its platform. */
import { setTimeout as sleep } from 'node:timers/promises';
import { createTestHost, ScriptedModel, stalled, VirtualClock, type TestHost } from '../../testing/index.ts';
import type { Rig } from './rig.ts';

const STEP_MS = 50;
/** Less than a test's own timeout, so that a failure can say what it was waiting for. */
const PATIENCE_MS = 20_000;

const questionsIn = (text: string) => (text.match(/^> .*/gm) ?? []).join('\n').match(/\bQ\d+\b/g) ?? [];

/** A host on one platform, whose agent answers each Q1 with A1 unless the model is scripted. */
class Trial {
  t!: TestHost;
  readonly model = new ScriptedModel();
  #connections = 0;

  constructor(readonly rig: Rig) {
    this.model.otherwise = ({ tail }) => questionsIn(tail).join(' ').replaceAll('Q', 'A') || [];
  }

  async start() {
    // A platform dates its messages by the real clock, and a connector may compare that with the host's.
    const clock = new VirtualClock(Date.now());
    const agent = { forks: false, apologies: false };
    this.t = await createTestHost({ model: this.model, clock, agent, mcpServers: { platform: this.rig.server } });
    await this.rig.listening(++this.#connections);
  }

  async restart() {
    await this.t.restart();
    await this.until(this.rig.listening(++this.#connections));
  }

  /**
   * Lets the host's time pass until something has happened. The steps are small, and sockets and the libraries' real
   * timers get their turn between them, so that no request times out on its way.
   */
  async until(awaited: Promise<unknown> | (() => unknown)) {
    let isOver = false;
    const end = () => (isOver = true);
    if (typeof awaited !== 'function') awaited.then(end, end);
    const giveUpAt = performance.now() + PATIENCE_MS;
    while (!(typeof awaited === 'function' ? awaited() : isOver)) {
      if (performance.now() > giveUpAt) throw new Error(`It did not happen. The last traces:\n${this.#lastTraces()}`);
      await this.t.clock.advance(STEP_MS);
      await sleep(2);
    }
    await awaited;
  }

  /** Waits until this many posts in all are confirmed or given up, and the agent has nothing left to do. */
  async settled(count: number) {
    const { traced, idle } = this.t;
    await this.until(() => traced('mcpl:speech-routed').length + traced('prose:drafts-held').length >= count);
    await this.until(idle());
  }

  /** Has one more question answered, so that whatever was still to come has come. Resolves to the posts before that. */
  async postsInTheEnd() {
    await this.until(this.t.idle());
    const confirmed = this.t.traced('mcpl:speech-routed').length;
    await this.rig.ask('Q99');
    await this.until(() => this.heard.includes('Q99') && this.t.traced('mcpl:speech-routed').length > confirmed);
    await this.until(this.t.idle());
    const posts = await this.posts();
    expect(posts.pop()).toEqual(['A99', null]);
    return posts;
  }

  async posts() {
    return (await this.rig.posts()).map(({ text, thread }) => [text.trim(), thread]);
  }

  async drafts() {
    return (await this.t.host.drafts()).map(({ text, state }) => [text, state]);
  }

  /** The questions that the model has been shown, in order. */
  get heard(): string[] {
    return questionsIn(this.model.requests.at(-1)?.text ?? '');
  }

  #lastTraces() {
    return this.t.traces
      .slice(-12)
      .map((trace) => JSON.stringify(trace))
      .join('\n');
  }
}

/** Keeps the first write that holds `text` from the disk. After `fail`, that write and every later one fails. */
function stallWriteOf({ db }: TestHost, text: string) {
  let reach, reject;
  const reached = new Promise((resolve) => (reach = resolve));
  const failure = new Promise((_, fail) => (reject = fail));
  failure.catch(() => undefined);
  const open = db.batch.bind(db);
  let isStalled = false;
  db.batch = (...operations) => {
    const batch = open(...operations);
    if (operations.length > 0) return batch;
    const [put, write] = [batch.put.bind(batch), batch.write.bind(batch)];
    batch.put = (key, value, options) => {
      isStalled ||= String(value).includes(text);
      return put(key, value, options);
    };
    batch.write = (options) => {
      if (!isStalled) return write(options);
      reach();
      return failure;
    };
    return batch;
  };
  return { reached, fail: () => reject(new Error('The host has crashed.')) };
}

export function contract(name: string, makeRig: () => Rig | Promise<Rig>): void {
  describe(`${name} keeps the contract of a connector`, () => {
    let trial: Trial, rig: Rig, t: TestHost, model: ScriptedModel;

    beforeEach(async () => {
      rig = await makeRig();
      trial = new Trial(rig);
      await trial.start();
      ({ t, model } = trial);
    });

    afterEach(async () => {
      try {
        await trial.t?.stop();
      } finally {
        await rig.close();
      }
    });

    /** A1 is there once. Where the platform cannot tell the host so, the host says that it does not know. */
    async function expectOnePost(thread: string | null) {
      expect(await trial.postsInTheEnd()).toEqual([['A1', thread]]);
      expect(await trial.drafts()).toEqual(rig.settlesLostReceipts ? [] : [['A1', 'unconfirmed']]);
    }

    test('each answer is posted where its question was asked', async () => {
      const threads = [await rig.newThread(), null, await rig.newThread()];
      for (const [index, thread] of threads.entries()) {
        await rig.ask(`Q${index}`, thread ?? undefined);
        await trial.settled(index + 1);
      }
      expect(await trial.posts()).toEqual(threads.map((thread, index) => [`A${index}`, thread]));
      expect(trial.heard).toEqual(['Q0', 'Q1', 'Q2']);
    });

    test('a message that a crash kept from the disk comes again, and is answered once', async () => {
      const write = stallWriteOf(t, 'not yet stored');
      await rig.ask('Q1 is not yet stored');
      await trial.until(write.reached);
      const crashing = t.crash();
      write.fail();
      await crashing;
      expect(model.requests).toEqual([]);
      await trial.restart();
      await trial.settled(1);
      expect(await trial.postsInTheEnd()).toEqual([['A1', null]]);
      expect(trial.heard).toEqual(['Q1', 'Q99']);
    });

    test('a message that was acknowledged before a crash is read once, and answered once', async () => {
      model.script(stalled());
      await rig.ask('Q1');
      await trial.until(model.requested());
      await t.crash();
      model.script('A1');
      await trial.restart();
      await trial.settled(1);
      expect(await trial.postsInTheEnd()).toEqual([['A1', null]]);
      expect(trial.heard).toEqual(['Q1', 'Q99']);
    });

    test.each(['channel', 'thread'])('a post in a %s whose receipt is lost is there once', async (place) => {
      const thread = place === 'thread' ? await rig.newThread() : undefined;
      const lost = rig.loseNextReceipt('cut');
      await rig.ask('Q1', thread);
      await trial.until(lost);
      await trial.settled(1);
      await expectOnePost(thread ?? null);
    });

    test('a post that a crash cuts off from its receipt is there once', async () => {
      const lost = rig.loseNextReceipt('hang');
      await rig.ask('Q1');
      await trial.until(lost);
      await t.crash();
      await trial.restart();
      await trial.settled(1);
      await expectOnePost(null);
    });

    test('a post that meets a rate limit waits as long as it is asked to, and is no draft', async () => {
      const limited = rig.limitNextPost(2000);
      await rig.ask('Q1');
      // The host's time stands still until then, so the wait cannot have begun sooner.
      await limited;
      const limitedAt = t.clock.now();
      await trial.until(() => t.traced('mcpl:speech-routed').length + t.traced('prose:drafts-held').length);
      expect(await trial.drafts()).toEqual([]);
      expect(t.clock.now() - limitedAt).toBeGreaterThanOrEqual(2000);
      expect(await trial.postsInTheEnd()).toEqual([['A1', null]]);
    });

    test('what is said while the connection is lost is read once, in order, and answered', async () => {
      await rig.ask('Q1');
      await trial.settled(1);
      await rig.unreachable();
      await rig.ask('Q2');
      await rig.ask('Q3');
      await rig.reachable();
      await trial.until(() => trial.heard.includes('Q3'));
      // The two may be answered in one post, or in two.
      const answers = (await trial.postsInTheEnd()).flatMap(([text]) => text!.split(' '));
      expect(answers).toEqual(['A1', 'A2', 'A3']);
      expect(trial.heard).toEqual(['Q1', 'Q2', 'Q3', 'Q99']);
    });

    test('what is said in a thread while the host is down is answered there', async () => {
      const thread = await rig.newThread();
      await rig.ask('Q1', thread);
      await trial.settled(1);
      await t.crash();
      await rig.ask('Q2', thread);
      await trial.restart();
      await trial.settled(2);
      expect(await trial.postsInTheEnd()).toEqual([
        ['A1', thread],
        ['A2', thread],
      ]);
    });

    test('a long reply arrives whole and in order, in several posts in its thread', async () => {
      // Escaping lengthens these characters, and UTF-8 those.
      const paragraph = (index: number) => `P${index} ${'beans & peas < 豆豆豆豆 '.repeat(20)}end`;
      const reply = Array.from({ length: 90 }, (_, index) => paragraph(index)).join('\n\n');
      const thread = await rig.newThread();
      model.script(reply);
      await rig.ask('Q1', thread);
      await trial.settled(1);
      const posts = await trial.posts();
      expect(await trial.drafts()).toEqual([]);
      expect(posts.length).toBeGreaterThan(1);
      expect(new Set(posts.map(([, place]) => place))).toEqual(new Set([thread]));
      expect(posts.flatMap(([text]) => text!.split(/\s+/)).join(' ')).toBe(reply.split(/\s+/).join(' '));
    });

    test('no way of calling everyone pings anyone', async () => {
      model.script('Wake up, @room @everyone @here @channel @all <!channel> <!here> <!everyone> and come.');
      await rig.ask('Q1');
      await trial.settled(1);
      expect(await rig.posts()).toMatchObject([{ text: expect.stringMatching(/^Wake up/), pingsEveryone: false }]);
    });

    test('an answer whose thread has been deleted is in that thread or a draft, and never at the top level', async () => {
      const thread = await rig.newThread();
      let answer;
      const answered = new Promise<string>((resolve) => (answer = resolve));
      model.script(() => answered);
      await rig.ask('Q1', thread);
      await trial.until(model.requested());
      await rig.deleteThread(thread);
      answer('A1');
      await trial.settled(1);
      expect([
        { posts: [['A1', thread]], drafts: [] },
        { posts: [], drafts: [['A1', 'held']] },
      ]).toContainEqual({ posts: await trial.postsInTheEnd(), drafts: await trial.drafts() });
    });
  });
}
