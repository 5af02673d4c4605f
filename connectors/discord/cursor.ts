import type { Session } from './gateway.ts';
import { latest, snowflakeAt, timeOf } from './snowflake.ts';

/** How far a guild or a DM has been read. Ids rise with time, so one does for all of a guild's channels and threads. */
export type Mark = {
  /** Nothing up to this id is ever read. */
  first: string;
  since: string;
  /** Whether the session brings all that comes after `since`. If not, the history has to be read. */
  isLive: boolean;
};

export type Cursor = {
  /** Another bot's marks mean nothing. */
  account: string;
  /** The point of the first start. */
  first: string;
  /** A session keeps the intents that it began with. */
  session: (Session & { readsContent: boolean }) | null;
  /** `addedBy` is kept because the audit log forgets it, and holds only for the joining at `joined`. */
  guilds: Record<string, Mark & { joined: string; addedBy: string | null }>;
  /** Discord does not list a bot's DMs. */
  dms: Record<string, Mark & { with: { id: string; name: string } }>;
  /** Where a DM that is not in `dms` is read from. */
  otherDmsSince: string;
};

/** Messages may come a little out of the order of their ids. The host drops what is read twice. */
const OVERLAP_MS = 10_000;

export const markAt = (first: string): Mark => ({ first, since: first, isLive: false });

export const unreadAfter = ({ first, since }: Mark): string => latest([first, snowflakeAt(timeOf(since) - OVERLAP_MS)]);
