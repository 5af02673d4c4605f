/** Reading a room's events, with the gaps that `/sync` leaves filled from `/messages`. */
import { randomUUID } from 'node:crypto';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { client, MatrixError, type Homeserver } from './homeserver.ts';
import type { Room } from './room.ts';
import { page, sync, type JoinedRoom, type RoomEvent, type Sync } from './schemas.ts';

const POLL_MS = 30_000;
/** How much longer than other requests a homeserver may take to gather all of an account's rooms. */
const SNAPSHOT_MS = 30_000;
const SYNC_EVENTS = 50;
const PAGE_EVENTS = 100;

const STATE_TYPES = ['m.room.member', 'm.room.name', 'm.room.canonical_alias', 'm.room.encryption'];
const EVENT_TYPES = ['m.room.message', 'm.sticker', 'm.reaction', 'm.room.redaction', 'm.room.encrypted'];
const NONE = { not_types: ['*'] };
const LAZY = { lazy_load_members: true, include_redundant_members: true };
const TIMELINE = { types: [...STATE_TYPES, ...EVENT_TYPES], ...LAZY };

const filterOf = (timeline: object) =>
  JSON.stringify({
    presence: NONE,
    account_data: NONE,
    room: { ephemeral: NONE, account_data: NONE, state: { types: STATE_TYPES, ...LAZY }, timeline },
  });

/** Every room as it is now. Synapse would answer a request that it has just seen from a cache, so each is unique. */
export function snapshot(homeserver: Homeserver): Promise<Sync> {
  const filter = filterOf({ ...TIMELINE, limit: 1, not_types: [randomUUID()] });
  return homeserver.json(sync, client`/v3/sync`, { query: { filter, timeout: 0 }, pollMs: SNAPSHOT_MS });
}

/** What has happened since a point, waiting a while for something to happen. */
export function syncSince(homeserver: Homeserver, since: string): Promise<Sync> {
  const filter = filterOf({ ...TIMELINE, limit: SYNC_EVENTS });
  return homeserver.json(sync, client`/v3/sync`, { query: { filter, since, timeout: POLL_MS }, pollMs: POLL_MS });
}

/** Events between two points, in the order of `dir`. It ends early if the account has lost the right to read them. */
export async function* eventsOf(
  homeserver: Homeserver,
  room: Room,
  { dir, from, to }: { dir: 'f' | 'b'; from?: string; to?: string },
): AsyncGenerator<RoomEvent> {
  for (;;) {
    const query = { dir, from, to, limit: PAGE_EVENTS, filter: JSON.stringify(TIMELINE) };
    const answer = await homeserver.json(page, client`/v3/rooms/${room.id}/messages`, { query }).catch((error) => {
      if (error instanceof MatrixError && error.status === 403) return undefined;
      throw error;
    });
    room.learnNames(answer?.state ?? []);
    yield* answer?.chunk ?? [];
    if (answer?.end === undefined || answer.end === from) return;
    from = answer.end;
  }
}

/** A known room's events after `since`, oldest first, but for those of a time when the account had been removed. */
export async function* eventsSince(
  homeserver: Homeserver,
  room: Room,
  { me, since, now }: { me: string; since: string; now: string },
  { events, limited }: JoinedRoom['timeline'],
): AsyncGenerator<RoomEvent> {
  let isOut = false;
  // A limited timeline may begin after `since`, or long before it if the room has been joined anew.
  for await (const event of limited ? eventsOf(homeserver, room, { dir: 'f', from: since, to: now }) : events) {
    const { type, state_key, content } = event;
    if (type === 'm.room.member' && state_key === me)
      isOut = content.membership !== 'join' && content.membership !== 'invite';
    if (!isOut) yield event;
  }
}

/**
 * A newly joined room's events from the invitation on, oldest first, and none from before `first`. People write as soon
 * as they have invited, but what the room said before that was not said to the agent.
 */
export async function* eventsSinceInvited(
  homeserver: Homeserver,
  room: Room,
  { me, first, now }: { me: string; first: string; now: string },
): AsyncGenerator<RoomEvent> {
  const events: RoomEvent[] = [];
  for await (const event of eventsOf(homeserver, room, { dir: 'b', from: now, to: first })) {
    const { type, state_key, content, unsigned } = event;
    const before = fieldsOf(unsigned.prev_content).membership;
    const continues = content.membership === 'join' && (before === 'invite' || before === 'join');
    if (type === 'm.room.member' && state_key === me && !continues) break;
    events.push(event);
  }
  yield* events.reverse();
}
