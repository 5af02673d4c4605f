/** What is read of the homeserver's answers. Anyone in a room writes an event's content, so that is never trusted. */
import { z } from 'zod';
import { lenient, record } from '../../protocol/mcpl-fields.ts';

const stateEvent = z.object({
  type: z.string(),
  sender: z.string(),
  state_key: lenient(z.string()),
  content: record.catch({}),
  unsigned: record.catch({}),
});

export const roomEvent = stateEvent.extend({
  event_id: z.string(),
  origin_server_ts: lenient(z.number()),
  redacts: lenient(z.string()),
});

/** One malformed event must not hold up those around it. */
const listOf = <Schema extends z.ZodType>(schema: Schema) =>
  z
    .array(lenient(schema))
    .default([])
    .transform((entries) => entries.filter((entry) => entry !== undefined));

const state = z.object({ events: listOf(stateEvent) }).prefault({});

const joinedRoom = z.object({
  summary: z
    .object({
      'm.heroes': lenient(z.array(z.string())),
      'm.joined_member_count': lenient(z.number()),
      'm.invited_member_count': lenient(z.number()),
    })
    .prefault({}),
  state,
  timeline: z.object({ events: listOf(roomEvent), limited: z.boolean().default(false) }).prefault({}),
});

export const sync = z.object({
  next_batch: z.string(),
  rooms: z
    .object({
      join: z.record(z.string(), joinedRoom).default({}),
      invite: z.record(z.string(), z.object({ invite_state: state })).default({}),
      leave: z.record(z.string(), z.unknown()).default({}),
    })
    .prefault({}),
});

export const page = z.object({ chunk: listOf(roomEvent), state: listOf(stateEvent), end: z.string().optional() });
export const whoami = z.object({ user_id: z.string() });
export const sent = z.object({ event_id: z.string() });
export const uploaded = z.object({ content_uri: z.string() });
export const anything = z.object({});

/** `m.relates_to`. */
export const relation = z
  .object({
    rel_type: lenient(z.string()),
    event_id: lenient(z.string().min(1).max(255)),
    key: lenient(z.string()),
    is_falling_back: lenient(z.boolean()),
    'm.in_reply_to': lenient(z.object({ event_id: z.string().min(1).max(255) })),
  })
  .catch({});

export type StateEvent = z.output<typeof stateEvent>;
export type RoomEvent = z.output<typeof roomEvent>;
export type JoinedRoom = z.output<typeof joinedRoom>;
export type Sync = z.output<typeof sync>;
