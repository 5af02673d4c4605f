import type { Observations } from '../observations.ts';
import { join } from '../script.ts';
import type { Fail } from './check.ts';

/** A chunk or a complete, whether a server or a subscriber got it. */
function readStreamed({ type, trace, server, method, params }) {
  if (type === 'trace' && trace.type.startsWith('inference:published'))
    return { ...trace, by: 'traces', place: join(trace), completes: trace.type.endsWith('complete') };
  if (!method?.startsWith('channels/outgoing/')) return undefined;
  const text = params.delta ?? params.content[0].text;
  return { ...params, by: server, place: join({ ...params, serverId: server }), text, completes: !params.delta };
}

/** Each chunk follows its confirmed publish, and each stream is completed, for servers and for subscribers alike. */
export function checkStreams({ setup, log }: Observations, fail: Fail): void {
  const publishes = new Map();
  /** Confirmed publishes, each with those who have had its chunk. */
  const confirmed = [];
  /** By listener, inference and place. `upsets` are those since the inference began. */
  const streams = new Map();
  const inferences = new Map();
  const upsets = [];
  /** A subscriber misses nothing through a disconnection or a stop, and a server nothing through another's. */
  const upsetsOf = (by: string, inferenceId: string) =>
    upsets
      .slice(inferences.get(inferenceId)?.since)
      .filter((upset) => (upset.server ? upset.server === by : upset.by !== 'stop' || by !== 'traces'));
  const lostMemory = (list) => list.some(({ by }) => by === 'crash' || by === 'failed write');
  const streamOf = (by: string, inferenceId: string, place: string) => {
    const key = `the stream ${inferenceId} in ${place}, as ${by} heard it,`;
    if (!streams.has(key)) streams.set(key, { key, by, inferenceId, deltas: [], completes: 0, owed: 0 });
    return streams.get(key);
  };

  function followJournal({ type, streamId, job, outcome }) {
    if (type === 'stream-started') inferences.set(streamId, { since: upsets.length, index: {}, drained: 0 });
    if (type === 'stream-drained') inferences.get(streamId).drained++;
    const hasLanded = type === 'part-posted' || (type === 'settled' && outcome === 'delivered');
    if (!hasLanded || job.source !== 'prose') return;
    const { serverId, threadId } = job.place;
    const streamed = threadId === null && setup.servers[serverId].includes('streams');
    for (const by of streamed ? ['traces', serverId] : ['traces']) streamOf(by, job.streamId, join(job.place)).owed++;
  }

  function hear({ by, inferenceId, place, text, index, completes }) {
    const stream = streamOf(by, inferenceId, place);
    const missed = upsetsOf(by, inferenceId);
    if (stream.completes > 0 && !(completes && by !== 'traces' && lostMemory(missed)))
      fail(4, `${stream.key} went on after its complete`);
    if (completes) {
      stream.completes++;
      const isWhole =
        missed.length > 0
          ? stream.deltas.every((delta) => text.includes(delta))
          : text === stream.deltas.join('') && stream.deltas.length === stream.owed;
      return isWhole || fail(4, `${stream.key} has a complete that is not its chunks joined`);
    }
    const publish = confirmed.find(
      (each) => each.place === place && each.text === text.trimStart() && !each.heard.has(by),
    );
    if (!publish || stream.deltas.length >= stream.owed)
      return fail(4, `${stream.key} has ${text} with no confirmed publish`);
    publish.heard.add(by);
    const isApart = text.startsWith('\n\n');
    if (stream.deltas.length > 0 ? !isApart : isApart && missed.length === 0) fail(4, `${stream.key} is badly spaced`);
    const indexes = inferences.get(inferenceId).index;
    if (index <= indexes[by]) fail(4, `${stream.key} has an index that does not rise`);
    indexes[by] = index;
    stream.deltas.push(text);
  }

  for (const entry of log) {
    if (entry.type === 'upset') upsets.push(entry);
    if (entry.type === 'publish') publishes.set(entry.id, entry);
    if (entry.type === 'step') entry.step.effects.forEach(followJournal);
    const publish = entry.type === 'receipt' && publishes.get(entry.id);
    if (publish?.proves === 'delivered') confirmed.push({ ...publish, heard: new Set() });
    const streamed = readStreamed(entry);
    if (streamed) hear(streamed);
  }

  for (const [id, { drained }] of inferences) if (drained !== 1) fail(4, `the stream ${id} ended ${drained} times`);
  for (const { key, by, inferenceId, deltas, completes } of streams.values()) {
    const missed = upsetsOf(by, inferenceId);
    // A trace is not stored, so a crash can lose it. A server that has had a chunk is owed its complete regardless.
    const excused = by === 'traces' ? lostMemory(missed) : deltas.length === 0 && missed.length > 0;
    if (completes === 0 && !excused) fail(4, `${key} was never completed`);
  }
  checkLifecycle(log, fail);
}

/** A server hears of an inference's start once, and then of its end once, unless it loses its connection in between. */
function checkLifecycle(log, fail: Fail): void {
  const heard = new Map();
  for (const { by, server, method, params } of log) {
    if (by === 'disconnect') for (const each of heard.values()) each.excused ||= each.server === server;
    if (method !== 'inference/lifecycle') continue;
    const key = `${params.inferenceId} to ${server}`;
    if (!heard.has(key)) heard.set(key, { server, phases: [] });
    heard.get(key).phases.push(params.phase === 'started' ? 'start' : 'end');
  }
  for (const [key, { phases, excused }] of heard) {
    const told = phases.join(', ');
    if (told !== 'start, end' && !(told === 'start' && excused)) fail(4, `the lifecycle of ${key} was: ${told}`);
  }
}
