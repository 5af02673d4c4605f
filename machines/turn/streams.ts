/** The turn's side of its outgoing streams, and of the publishes that they wait for. */
import type { StreamPhase } from '../../protocol/effects.ts';
import { engage } from './calls.ts';
import { streamIdOf, type On, type Turn, type TurnChange } from './setup.ts';

export function infer(turn: Turn): TurnChange {
  const streams = turn.streaming ? turn.streams : turn.streams + 1;
  const streamId = streamIdOf({ id: turn.id, streams });

  const request = { type: 'infer' as const, streamId, holdTokens: turn.guardable, model: turn.model || undefined };
  if (turn.streaming) return { out: [request] };
  return { set: { streams, streaming: true }, out: [{ signal: 'open-stream', streamId }, request] };
}

/** Ends the open stream, if there is one. It drains by itself, and may outlive the turn. */
export function closeStream(turn: Turn, phase: StreamPhase, detail?: string): TurnChange {
  if (!turn.streaming) return {};
  const streamId = streamIdOf(turn);
  const owed = turn.pending.filter(({ stream }) => stream === turn.streams).map(({ segment }) => segment);
  return {
    set: { streaming: false },
    out: [
      { type: 'stream-ended', streamId, phase, ...(detail && { detail }) },
      { signal: 'close-stream', streamId, phase, owed },
    ],
  };
}

export function noteSettled(turn: Turn, { job, outcome }: On<'publish-settled'>): TurnChange {
  const mayExist = outcome !== 'failed';
  const own = turn.pending.find(({ segment }) => segment === job.segment);
  const sentByTool = job.source === 'tool' || job.source === 'resend';
  return {
    set: {
      pending: turn.pending.filter((entry) => entry !== own),
      delivered: turn.delivered || outcome === 'delivered',
      engaged:
        mayExist && sentByTool ? engage(turn.engaged, { conversation: job.place, allThreads: false }) : turn.engaged,
    },
  };
}
