// Everything that reads the journal, on a store of standard turns: 8 events each, 100 turns to a conversation.
import assert from 'node:assert/strict';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { exportLog, openLogFile, why } from '../../dist/index.js';
import { assertReplays } from '../../dist/testing/index.js';
import { serveVisualiser } from '../../dist/visualiser/index.js';
import { inParallel, medianMs, sayso, startHost } from '../kit/host.mjs';
import { inFreshProcess, median, timed } from '../kit/measure.mjs';
import { QUESTION } from '../standard/turn.mjs';

const EVENTS_PER_CONVERSATION = 800;

export async function startUp({ at, channels }) {
  const { readyMs, stop } = await startHost(at, { channels, agent: { forks: true } });
  await stop();
  return readyMs;
}

/** The page's own requests: the list of agents as it opens, and one step with its transitions and its turn. */
async function timeVisualiser(open, conversations) {
  let source, visualiser;
  const ask = async (name, body) => {
    const response = await fetch(`${visualiser.url}${name}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    assert.equal(response.status, 200, await response.text());
  };
  const openMs = await timed(async () => {
    visualiser = await serveVisualiser((source = await open()));
    await ask('overview', { filter: '' });
  });
  const stepMs = await medianMs(40, (run) =>
    ask('step', { agent: `ada/chat/c${(run * 31) % conversations}`, seq: 1 + ((run * 97) % EVENTS_PER_CONVERSATION) }),
  );
  await visualiser.close();
  await source.close?.();
  return { openMs, stepMs };
}

export async function journal({ dir, events }) {
  const channels = events / EVENTS_PER_CONVERSATION;
  const { host, connector, stop } = await startHost(dir, { channels, agent: { forks: true }, unloadAfterMs: 1000 });
  await inParallel(channels, 100, (channel) => inParallel(100, 1, () => connector.ask(`c${channel}`, QUESTION)));

  while (connector.completes < channels * 100) await host.status();

  const log = join(dir, 'log.jsonl');
  const library = {
    statusMs: await medianMs(9, () => host.status()),
    whyMs: await medianMs(9, async () => assert.equal((await why(host, 'm1')).length, 1)),
    exportPerSecond: (events * 1000) / (await timed(() => exportLog(host, log))),
    replayPerSecond:
      (events * 1000) / (await timed(async () => assert.equal((await assertReplays(log)).steps, events))),
  };
  const pageOnHost = await timeVisualiser(() => host, channels);
  const pageOnFile = await timeVisualiser(() => openLogFile(log), channels);
  const commands = async () => ({
    statusMs: await medianMs(3, () => sayso(dir, 'status')),
    whyMs: await medianMs(3, () => sayso(dir, 'why', 'm1')),
  });
  const commandOnHost = await commands();
  await stop();
  const commandOnStore = {
    ...(await commands()),
    exportPerSecond: (events * 1000) / (await timed(() => sayso(dir, 'export', '--out', 'again.jsonl', '--redact'))),
    replayPerSecond: (events * 1000) / (await timed(() => sayso(dir, 'replay', 'again.jsonl'))),
  };

  const readyMs = (at) =>
    median(Array.from({ length: 7 }, () => inFreshProcess(import.meta.url, 'startUp', { at, channels })));
  const ready = { fullMs: readyMs(dir), emptyMs: readyMs(mkdtempSync(join(dir, 'empty-'))) };
  return { library, commandOnHost, commandOnStore, pageOnHost, pageOnFile, ready };
}
