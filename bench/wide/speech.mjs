import assert from 'node:assert/strict';
import { firstValueFrom, filter } from 'rxjs';
import { readScript } from '../../dist/machines/rules/scripts/read-script.js';
import { mention } from '../kit/connector.mjs';
import { inParallel, medianMs, modelOf, sayso, startHost } from '../kit/host.mjs';
import { median } from '../kit/measure.mjs';

const next = (host, type) => firstValueFrom(host.traces$.pipe(filter((trace) => trace.type === type)));

/** An agent that wakes for chatter. Nobody waits for its answer, so a turn earns no follow-up and no apology. */
const startEager = (dir, { agent, ...settings }) =>
  startHost(dir, { ...settings, agent: { ...agent, wake: [{ match: {}, behavior: 'wake' }] } });

const turnOn = (host, connector) => () =>
  Promise.all([next(host, 'agent:idle'), connector.incoming([mention('c0', 'Hi', 'chat:ambient')])]);

/** A whole turn whose one envelope names a label, and one whose label is unknown and gets suggestions. */
export async function targets({ dir, channels = 10_000 }) {
  let text;
  const model = modelOf(() => [text]);
  const { host, connector, stop } = await startEager(dir, { channels, agent: { model, proseRouting: 'hybrid' } });
  const turn = turnOn(host, connector);
  const posts = [];
  connector.onPublish = ({ channelId }) => posts.push(channelId);
  text = `>>>#room-${channels - 1} Hello.`;
  const knownMs = await medianMs(200, turn);
  text = '>>>#rooom-77';
  const unknownMs = await medianMs(50, turn);
  assert.deepEqual(posts, Array(200).fill(`c${channels - 1}`));
  await stop();
  return { knownMs, unknownMs };
}

const PARAGRAPH = 'A sentence of some length. '.repeat(74).trim();

/** The time for each post of one turn that posts 2 KB in each of `rounds` rounds, or `posts` times in one round. */
export async function longTurn({ dir, rounds = 1, posts = 1 }) {
  let round = 0;
  const text = `>>>#room-0 ${PARAGRAPH}\n`.repeat(posts);
  const model = modelOf(() => (++round % rounds ? [text, ['think', { content: `Round ${round}.` }]] : [text]));
  const agent = { model, proseRouting: 'hybrid', maxRounds: rounds + 1, compact: async () => 'Posts.' };
  const { host, connector, stop } = await startEager(dir, { agent });
  let published = 0;
  connector.onPublish = ({ content }) => (published += Number(content[0].text === PARAGRAPH));
  const turns = 5000 / rounds / posts;
  const turnMs = await medianMs(turns, turnOn(host, connector));
  assert.equal(published, 5000);
  await stop();
  return { postMs: turnMs / rounds / posts };
}

export async function drafts({ dir, count = 100_000 }) {
  // Text beside a send is drafted, and each call begins another segment.
  const round = Array.from({ length: 100 }, (_, index) => [`Draft number ${index}.`, ['think', {}]]).flat();
  let requests = 0;
  const model = modelOf(() => (requests++ % 2 ? [] : [...round, ['channel_publish', { content: 'Hi.' }]]));
  const { host, connector, stop } = await startEager(dir, { agent: { model, compact: async () => 'Drafts.' } });
  await inParallel(count / 100, 1, turnOn(host, connector));
  assert.equal((await host.status()).agents[0].openDrafts, count);

  let before;
  const pageMs = await medianMs(200, async () => (before = (await host.drafts({ before, limit: 50 })).at(49).id));
  const commandMs = await medianMs(3, () => sayso(dir, 'drafts', 'list'));
  const listAllMs = await medianMs(1, async () =>
    assert.equal(JSON.parse((await sayso(dir, 'drafts', 'list', '--json')).stdout).length, count),
  );
  await stop();
  return { pageMs, commandMs, listAllMs };
}

const scriptOf = (lines) =>
  Array.from(
    { length: lines / 4 },
    (_, n) =>
      `def step${n}(rows):\n    kept = [row["n"] for row in rows if row["n"] > ${n}]\n    print(f"{len(kept)} rows")\n    return sum(kept) / 2\n`,
  ).join('');

export async function scripts({ dir }) {
  const gateMs = (code, runs) =>
    medianMs(runs, () => assert.equal(readScript(code, ['skip_reply', 'chat--say']).mightSilence, false));
  const bytesPerLine = scriptOf(4000).length / 4000;
  const sized = (bytes) => scriptOf(Math.round(bytes / bytesPerLine / 4) * 4);
  const result = {
    gate200LinesMs: await gateMs(scriptOf(200), 100),
    gate100KbMs: await gateMs(sized(1e5), 9),
    gate1MbMs: await gateMs(sized(1e6), 3),
  };

  const call = ['code_execution', { code: 'assert await weather({"city": "Oslo"}) == "Sunny."' }];
  const model = modelOf((prompt) => (prompt.at(-1).role === 'user' ? [call] : []));
  const { host, connector, stop } = await startEager(dir, { agent: { model, codeExecution: true } });
  const times = [];
  let startedAt;
  host.traces$.subscribe(({ type, tool }) => {
    if (type === 'tool:started' && tool === 'code_execution') startedAt = performance.now();
    if (type === 'tool:completed' && tool === 'code_execution') times.push(performance.now() - startedAt);
  });
  await inParallel(200, 1, turnOn(host, connector));
  await stop();
  assert.equal(times.length, 200);
  return { ...result, warmScriptMs: median(times) };
}
