/**
 * Opens stores that release 0.1.0 (commit 98db203) wrote, as a crash left them. They never change.
 *
 * Each agent has one scenario, told above its test, and a server of its own name. Beside each store,
 * next-requests.json holds the request that the release itself sent next, after the same steps as the test takes.
 */
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { filter, firstValueFrom, ReplaySubject } from 'rxjs';
import { createHost, why } from '../../index.ts';
import { assertReplays, call, Room, ScriptedModel, VirtualClock } from '../../testing/index.ts';

const FIXTURES = 'test/fixtures/format-1';

/** Each store's agents, with the settings that they had beside `hybrid` routing and no forks. */
const AGENTS = {
  'mid-turn': { private: {}, tick: {}, pin: {}, sent: {}, tools: {}, queue: {} },
  'at-rest': {
    bounce: { proseRouting: 'explicit' },
    forks: { forks: true },
    paused: { forks: true },
    doubts: {},
    history: { autoRewind: true },
    images: {},
    closed: {},
    edits: {},
  },
};

const TOOLS = { look: () => 'Run again.', wait: () => 'Run again.', photo: () => 'Run again.' };

/** People's quoted words, the summary, and what the server's tools saw. The rest is the host's wording. */
const othersWords = (text) => text.match(/(?<=^> ).*|Summarised: .*|Seen: .*/gm) ?? [];

function gistOfPart(role, part) {
  if (part.type === 'file') return [`image ${part.mediaType} ${part.data}`];
  if (part.type === 'reasoning') return [`thought ${part.text} ${JSON.stringify(part.providerOptions)}`];
  if (part.type === 'tool-call') return [`call ${part.toolCallId} ${part.toolName} ${JSON.stringify(part.input)}`];
  if (part.type === 'text') return role === 'assistant' ? [`said ${part.text}`] : othersWords(part.text);
  const { type, value } = part.output;
  return [`${type.startsWith('error') ? 'error' : 'result'} ${part.toolCallId}`, ...othersWords(value)];
}

/** A prompt's messages, calls, results and images in order, without headers and notices. */
const gist = (prompt) =>
  prompt.flatMap(({ role, content }) => (role === 'system' ? [] : content.flatMap((part) => gistOfPart(role, part))));

let host, store;
afterEach(async () => {
  await host.stop();
  rmSync(store, { recursive: true });
});

/** Starts a host on a copy of the store that has `agent`, whose model then gives `rounds`. */
async function upgrade(agent, ...rounds) {
  const fixture = Object.keys(AGENTS).find((name) => agent in AGENTS[name]);
  store = mkdtempSync(join(tmpdir(), 'sayso-test-'));
  cpSync(join(FIXTURES, fixture, 'store'), store, { recursive: true });
  const released = JSON.parse(readFileSync(join(FIXTURES, fixture, 'next-requests.json'), 'utf8'));

  const clock = new VirtualClock();
  const [agents, mcpServers, rooms] = [{}, {}, {}];
  for (const [name, settings] of Object.entries(AGENTS[fixture])) {
    rooms[name] = new Room({ clock, tools: TOOLS, idPrefix: 'new-' });
    mcpServers[name] = { connect: rooms[name].connect };
    agents[name] = { model: new ScriptedModel(), servers: [name], proseRouting: 'hybrid', forks: false, ...settings };
  }
  const room = rooms[agent];
  const model = agents[agent].model.script(...rounds);
  // An empty response would earn a follow-up and an apology.
  model.otherwise = call('skip_reply');
  const traces = new ReplaySubject();
  host = createHost({ store, clock, agents, mcpServers });
  host.traces$.subscribe(traces);
  await host.start();
  await room.ready();

  const traced = (type, name = agent) =>
    firstValueFrom(traces.pipe(filter((trace) => trace.type === type && trace.agentName === name)));
  return {
    room,
    model,
    clock,
    traced,
    /** Waits until the first turn since the upgrade is over, and its speech has settled. */
    idle: (name = agent) => traced('turn:ended', name).then(() => traced('agent:idle', name)),
    drafts: async () =>
      (await host.drafts({ agent, all: true })).map(({ state, text }) => `${state}: ${text}`).reverse(),

    /** Checks that the nth request begins with all that the release's had, and resolves to its gist. */
    async extendsReleased(name = agent, n = 1) {
      const [sent, expected] = [gist((await model.requested(n)).prompt), gist(released[name])];
      expect(expected).not.toEqual([]);
      expect(sent.slice(0, expected.length)).toEqual(expected);
      expect(model.faults).toEqual([]);
      return sent;
    },
  };
}

describe('in mid-turn', () => {
  // It wrote ">>>skip_reply A secret." and called `think`. Its next request was under way.
  test('a turn that had gone private stays private', async () => {
    const t = await upgrade('private', 'Afterwards.');
    await t.idle();
    await t.extendsReleased();
    expect(await t.traced('prose:withheld')).toMatchObject({ cause: 'envelope' });
    expect([t.room.lines, await t.drafts()]).toEqual([[], []]);
  });

  // It had answered in #general. Then a silent tick woke it, and it was in that turn's second round.
  test('a silent tick stays silent', async () => {
    const t = await upgrade('tick', 'Afterwards.');
    await t.idle();
    await t.extendsReleased();
    expect(await t.traced('prose:withheld')).toMatchObject({ cause: 'silent-tick' });
    expect([t.room.lines, await t.drafts()]).toEqual([[], []]);
  });

  // Mentioned in #general, it wrote ">>>ops Before.", which was posted, and called `think`.
  test('a pin holds, and what was posted is not posted again', async () => {
    const t = await upgrade('pin', 'Afterwards.');
    await t.idle();
    await t.extendsReleased();
    expect(t.room.lines).toEqual(['ops: Afterwards.']);
  });

  // It had posted with the server's `send_message`.
  test("a send's silence holds", async () => {
    const t = await upgrade('sent', 'Afterwards.');
    await t.idle();
    await t.extendsReleased();
    expect([t.room.lines, t.room.calls]).toEqual([[], []]);
    expect(await host.drafts({ agent: 'sent' })).toMatchObject([{ text: 'Afterwards.', reason: 'explicit-send' }]);
  });

  // One round called `look` and `wait`. The first had answered, and the second was still running.
  test('a result that was in is kept, and a call that was running is closed and not run again', async () => {
    const t = await upgrade('tools', 'Afterwards.');
    await t.idle();
    await t.extendsReleased();
    expect(t.model.requests[0].results).toMatchObject([
      { name: 'tools--look', text: 'Seen: a green light.', isError: false },
      { name: 'tools--wait', isError: true },
    ]);
    expect([t.room.lines, t.room.calls]).toEqual([['general: Afterwards.'], []]);
  });

  // "Bounced words." had bounced. The last round wrote "First." to #general, "Second." and a bare {{unsent}} to #ops,
  // and "Last." to #general. The first had been attempted and had no receipt.
  test('an attempted post becomes unconfirmed, and those queued behind it go out in order', async () => {
    const t = await upgrade('queue');
    await t.idle();
    expect(t.room.lines).toEqual(['ops: Second.', 'ops: Bounced words.', 'general: Last.']);
    expect(await t.drafts()).toEqual(['delivered: Bounced words.', 'unconfirmed: First.']);
    await t.room.mention('general', 'And now?');
    await t.extendsReleased();
  });
});

describe('between turns', () => {
  // In explicit mode it wrote ">>nowhere Bounced words.", and said nothing when it was woken for that.
  test('{{unsent}} still stands for an open bounce', async () => {
    const t = await upgrade('bounce', '>>ops {{unsent}}');
    expect(await t.drafts()).toEqual(['held: Bounced words.']);
    await t.room.mention('general', 'And now?');
    await t.idle();
    await t.extendsReleased();
    expect([t.room.lines, await t.drafts()]).toEqual([['ops: Bounced words.'], ['delivered: Bounced words.']]);
  });

  // One fork had answered "Which colour?" in #general, and another "Which day?" in its thread t1.
  test('each fork keeps its own history and its home', async () => {
    const t = await upgrade('forks', 'Still teal.', 'Still Tuesday.');
    await t.room.mention('general', 'And now?');
    await t.idle('forks/forks/general');
    await t.room.mention('general', 'And now?', { thread: 't1' });
    await t.idle('forks/forks/general~t1');
    expect(await t.extendsReleased('forks/forks/general', 1)).toEqual(['Which colour?', 'said Teal.', 'And now?']);
    expect(await t.extendsReleased('forks/forks/general~t1', 2)).toEqual(['Which day?', 'said Tuesday.', 'And now?']);
    expect(t.room.lines).toEqual(['general: Still teal.', 'general/t1: Still Tuesday.']);
  });

  // The fork of #ops had just called `skip_reply` with `wake_in_seconds: 600`.
  test("a fork's timer fires at its time", async () => {
    const t = await upgrade('forks', 'I have looked.');
    const dueAt = t.clock.now() + 600_000;
    await t.clock.advance(599_999);
    await t.clock.advance(1);
    expect(await t.traced('turn:started', 'forks/forks/ops')).toMatchObject({
      causes: ['self-wake'],
      timestamp: dueAt,
    });
    await t.idle('forks/forks/ops');
    await t.extendsReleased('forks/forks/ops');
    expect(t.room.lines).toEqual(['ops: I have looked.']);
  });

  // Its fork had answered in #general. Then the family was paused, and the fork was mentioned again.
  test('a paused family stays paused, new forks included, and its waiting wake comes when it is resumed', async () => {
    const t = await upgrade('paused', 'I am back.');
    await t.room.mention('ops', 'Anyone here?');
    expect((await host.status()).agents.filter(({ name }) => name.startsWith('paused'))).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: 'paused', state: 'paused' }),
        expect.objectContaining({ name: 'paused/paused/ops', state: 'paused' }),
      ]),
    );
    expect(t.model.requests).toEqual([]);

    t.model.otherwise = 'I am back.';
    await host.resume('paused');
    await Promise.all([t.idle('paused/paused/general'), t.idle('paused/paused/ops')]);
    const n = t.model.requests.findIndex(({ text }) => text.includes('When you are back.')) + 1;
    expect(n).toBeGreaterThan(0);
    await t.extendsReleased('paused/paused/general', n);
    expect(t.room.lines.toSorted()).toEqual(['general: I am back.', 'ops: I am back.']);
  });

  // The receipt for "Noon." in #general named no place, and that for "The attic." in #ops said that only a part went.
  test('unconfirmed drafts keep their ids and places, and are sent again only on purpose', async () => {
    const t = await upgrade('doubts');
    await t.room.mention('general', 'And now?');
    await t.idle();
    await t.extendsReleased();
    expect(await t.drafts()).toEqual(['unconfirmed: Noon.', 'unconfirmed: The attic.']);
    await expect(host.resend('d000000e')).rejects.toThrow('confirmDuplicate');
    expect(t.room.lines).toEqual([]);
    await host.resend('d000000e', { confirmDuplicate: true });
    expect(t.room.lines).toEqual(['ops: The attic.']);
    expect(await t.drafts()).toEqual(['unconfirmed: Noon.', 'delivered: The attic.']);
  });

  // A message about marzipan was compacted. "Something refused." was hidden by a rewind, and "Something rejected." was
  // masked after a 400. Ordinary exchanges lie between and after them.
  test('what was summarised, hidden or masked stays so', async () => {
    const t = await upgrade('history');
    await t.room.mention('general', 'And now?');
    expect(await t.extendsReleased()).toContain('Summarised: they shared a password.');
    expect(t.model.requests[0].text).not.toMatch(/marzipan|Something refused|Something rejected/);
  });

  // A message came with a PNG, and the result of `photo` with a GIF.
  test('the images of a message and of a tool result are still shown', async () => {
    const t = await upgrade('images');
    await t.room.mention('general', 'And now?');
    expect((await t.extendsReleased()).filter((part) => part.startsWith('image '))).toEqual([
      expect.stringContaining('image/png iVBOR'),
      expect.stringContaining('image/gif R0lGOD'),
    ]);
  });

  // It had called `channel_close` on #ops, which a new room has open.
  test('a channel that it closed is closed again', async () => {
    const t = await upgrade('closed');
    await t.room.until(() => t.room.channels.some(({ id, open }) => id === 'ops' && !open));
    expect(await t.room.say('ops', 'Chatter.')).toMatchObject({ accepted: false });
    expect(await t.room.say('general', 'And now?', { addressed: true })).toMatchObject({ accepted: true });
    await t.extendsReleased();
  });

  // "Lunch at one." woke nobody, and was edited to "Lunch at two." under the key "lunch" while it was unread.
  test('an unread message is shown once, as it was last edited', async () => {
    const t = await upgrade('edits');
    await t.room.mention('general', 'And now?');
    expect(await t.extendsReleased()).toEqual(['Lunch at two.', 'And now?']);
  });

  test('that message can be edited again', async () => {
    const t = await upgrade('edits');
    const coalesce = { key: 'lunch', channelId: 'general' };
    const answer = await t.room.push('Lunch at three.', { tags: ['chat:edited'], coalesce });
    expect(answer).toMatchObject({ coalesce: { outcome: 'replaced' } });
    await t.room.mention('general', 'And now?');
    expect(gist((await t.model.requested()).prompt)).toEqual(['Lunch at three.', 'And now?']);
  });
});

describe('the old journal', () => {
  const fates = ({ turns }) => turns.flatMap(({ segments }) => segments.map(({ text, fate }) => `${fate}: ${text}`));

  test('tells why, of a turn that ended before the upgrade', async () => {
    await upgrade('forks');
    const [story] = await why(host, 'forks-m2');
    expect(story).toMatchObject({ agent: 'forks/forks/general~t1', decision: 'wake' });
    expect(story.text).toContain('Which day?');
    expect(fates(story)).toEqual(['published: Tuesday.']);
    expect(await why(host, 'doubts-m1')).toMatchObject([{ drafts: [{ text: 'Noon.', state: 'unconfirmed' }] }]);
  });

  test('tells why, of a turn that spans the upgrade', async () => {
    const t = await upgrade('pin', 'Afterwards.');
    await t.idle();
    expect((await why(host, 'pin-m1')).map(fates)).toEqual([['published: Before.', 'published: Afterwards.']]);
  });

  test('replays whole, with the steps that finish its turns', async () => {
    const t = await upgrade('queue');
    await Promise.all(Object.keys(AGENTS['mid-turn']).map((name) => t.idle(name)));
    expect(await assertReplays(host)).toMatchObject({ agents: 6, joinedLate: 0 });
  });

  test('replays whole, with a turn that follows it', async () => {
    const t = await upgrade('history', 'Afterwards.');
    await t.room.mention('general', 'And now?');
    await t.idle();
    expect(await assertReplays(host)).toMatchObject({ agents: 11, joinedLate: 0 });
  });
});
