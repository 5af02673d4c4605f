import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exportLog } from '../../journal/export-log.ts';
import { call, createTestHost, httpError, stalled } from '../../testing/index.ts';
import { asResidents } from '../start.ts';

/** Gives each test a folder, and stops the hosts that it started, which also replays them. */
export function useRecorder() {
  let folder;
  let hosts = [];
  beforeEach(async () => (folder = await mkdtemp(join(tmpdir(), 'sayso-log-'))));
  afterEach(async () => {
    const started = hosts;
    hosts = [];
    await rm(folder, { recursive: true });
    for (const t of started) await t.stop();
  });
  const path = (name = '') => join(folder, name);

  async function start(options = {}) {
    const t = await createTestHost(asResidents({ room: { tools: { read: () => 'forty-two' } }, ...options }));
    hosts.push(t);
    const play = async (rounds, act = () => t.room.mention('general', 'Marzipan?', { messageId: 'asked' })) => {
      t.model.script(...rounds);
      await act();
      await t.idle();
    };
    return Object.assign(t, { play });
  }

  /** A post, a private round, a send, a bounce, a failed request, a refused publish, a stop and a crash. */
  async function eventful() {
    const t = await start({ agent: { proseRouting: 'hybrid' } });
    const ask = (channel, options?) => () => t.room.mention(channel, 'Marzipan?', options);
    await t.play([
      ['>>>#ops Pineapple.', call('chat--read')],
      ['SECRET', call('skip_reply')],
    ]);
    await t.play([['Quince.', call('chat--send_message', { channelId: 'ops', content: 'Damson.' })]], ask('ops'));
    await t.play(['>>>#nowhere Medlar.', ['Rhubarb.', call('invented_tool')]], ask('general', { thread: 'orchard' }));
    await t.play([httpError(401, { message: 'Bad key for Noor' })], ask('dm-noor'));
    t.room.failNextPublish('refuse');
    await t.play(['Greengage.'], ask('dm-noor'));

    t.model.script(stalled('Half'), 'Mulberry.');
    const requests = t.model.requests.length;
    await t.room.mention('general');
    await t.model.requested(requests + 1);
    const held = t.room.holdNextPublish();
    await t.restart();
    await held.reached;
    await t.crash();
    await t.restart();
    await t.idle();
    return t;
  }

  async function exported(reader, options = {}) {
    await exportLog(reader, path('log.jsonl'), options);
    const text = await readFile(path('log.jsonl'), 'utf8');
    return { file: path('log.jsonl'), text, lines: text.trimEnd().split('\n') };
  }

  async function saved(text: string | string[], name = 'edited.jsonl') {
    await writeFile(path(name), Array.isArray(text) ? `${text.join('\n')}\n` : text);
    return path(name);
  }

  return { path, start, eventful, exported, saved };
}

export const asJson = (value) => JSON.parse(JSON.stringify(value));
