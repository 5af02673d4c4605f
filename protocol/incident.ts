/** A stretch of one agent's work, as the world outside the host saw it. People edit these in their tests. */
import { z } from 'zod';

const text = z.string();
const flag = z.boolean().optional();

const channel = z.strictObject({
  server: text,
  id: text,
  label: text,
  target: z.enum(['exact', 'root', 'none']),
  direction: z.enum(['inbound', 'outbound', 'bidirectional']).optional(),
  rawId: text.optional(),
});

const message = z.strictObject({
  server: text,
  /** One that is not among the incident's channels is unregistered. An event may name none. */
  channel: text.optional(),
  thread: text.optional(),
  id: text.optional(),
  author: z.strictObject({ id: text, name: text }).optional(),
  tags: z.array(text),
  text,
  /** It came by `push/event`. A `tick` is a silent heartbeat. */
  push: z.enum(['event', 'tick']).optional(),
});

/** `flaw` is what the real tools found wrong with it, which their stand-ins cannot know. */
const call = z.strictObject({
  call: text,
  input: z.record(text, z.unknown()),
  flaw: z.enum(['unknown-tool', 'invalid']).optional(),
});

/** Milliseconds since the start. */
const at = z.number().nonnegative();
/** How long the answer took, if that was over a second. */
const tookMs = z.number().nonnegative().optional();

const event = z.union([
  z.strictObject({ at, heard: z.array(message) }),
  z.strictObject({
    at,
    tookMs,
    round: z.array(z.union([text, call])),
    ending: z
      .enum(['refusal', 'truncated', 'stalled', 'transient', 'busy', 'too-long', 'rejected', 'fatal'])
      .optional(),
    retryAfterMs: z.number().optional(),
  }),
  /** `made` are the calls of a script. */
  z.strictObject({ at, tookMs, tool: text, result: text, failed: flag, made: z.array(call).optional() }),
  z.strictObject({
    at,
    to: text,
    receipt: z.enum(['delivered', 'refused', 'unknown']),
    retryAfterMs: z.number().optional(),
  }),
  z.strictObject({ at, operator: z.enum(['nudge', 'abort', 'pause', 'resume', 'unstick', 'approve', 'deny']) }),
]);

export const incident = z.strictObject({
  agent: text,
  start: z.iso.datetime(),
  lastsMs: at,
  channels: z.array(channel),
  /** The recorded ids of its drafts, oldest first. A round that names one gets the played draft of the same rank. */
  drafts: z.array(text).optional(),
  events: z.array(event),
});

export type Incident = z.infer<typeof incident>;
export type IncidentEvent = z.infer<typeof event>;
export type IncidentMessage = z.infer<typeof message>;
export type IncidentCall = z.infer<typeof call>;
export type IncidentEventWith<Key extends string> = Extract<IncidentEvent, Record<Key, unknown>>;

/** What an incident comes to. */
export interface Played {
  /** The posts that were confirmed, in order. `to` is `server/channel`, or `server/channel~thread`. */
  posted: { to: string; text: string }[];
  /** The tools that ran, other than the built-in ones. */
  called: string[];
}

export interface Recording {
  incident: Incident;
  outcome: Played;
  /** What happened in that stretch and cannot be played, in words. */
  leftOut: string[];
}

export const placeName = (place: { serverId: string; channelId: string; threadId?: string | null }): string =>
  `${place.serverId}/${place.channelId}${place.threadId ? `~${place.threadId}` : ''}`;
