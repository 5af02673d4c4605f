/** Where a program's call goes: `to` a channel or a thread, or to a local `surface`. */
import { surface, type Conversation } from '../../../protocol/conversation.ts';
import { Refused } from '../../../protocol/errors.ts';
import { resolvePostable } from '../../schedules/configured.ts';
import type { ServerSet } from '../../servers/server.ts';

interface Destination {
  to?: string;
  threadId?: string;
  surface?: string;
}

/** Throws a `Refused` unless it names one place, which can be spoken in. */
export function resolveDestination(servers: ServerSet, { to, threadId, surface: local }: Destination): Conversation {
  if ((to === undefined) === (local === undefined)) throw new Refused('Give either "to" or "surface".');
  if (local !== undefined && threadId !== undefined) throw new Refused('A surface has no threads.');
  const resolved = to === undefined ? { place: surface(local!) } : resolvePostable(servers, to, threadId);
  if ('problem' in resolved) throw new Refused(resolved.problem);
  return resolved.place;
}
