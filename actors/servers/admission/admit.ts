import { inline } from '../../../protocol/conversation.ts';
import { messageOf } from '../../../protocol/errors.ts';
import type { Admission, CoalesceResult, IncomingMessage, PushEvent } from '../../../protocol/mcpl.ts';
import { keys } from '../../../store/keys.ts';
import type { Server } from '../server.ts';
import type { World } from '../../world.ts';
import { coalesce } from './coalesce.ts';
import { Intake } from './intake.ts';
import { readInbound } from './read-inbound.ts';

interface Seen {
  at: number;
  coalesce?: CoalesceResult;
}

/** Ids are unique only within a server and a channel. A message with an event id is also remembered by its own id. */
function dedupeKeys(serverId: string, inbound: IncomingMessage | PushEvent): { event: string; message?: string } {
  if ('origin' in inbound) {
    const channelId = inbound.coalesce?.channelId ?? inbound.origin.mcplChannelId ?? inbound.origin.channelId;
    return { event: keys.seen(serverId, typeof channelId === 'string' ? channelId : null, 'event', inbound.eventId) };
  }
  const message = keys.seen(serverId, inbound.channelId, 'message', inbound.messageId);
  return inbound.eventId
    ? { event: keys.seen(serverId, inbound.channelId, 'event', inbound.eventId), message }
    : { event: message };
}

/**
 * Takes in the items of one request, together. Each is staged with its dedupe key, and the caller must not pass on the
 * answers before the commit. Throws when the host cannot take input.
 */
export function admit(world: World, server: Server, batch: (IncomingMessage | PushEvent)[]): Admission[] {
  world.assertAccepting();
  const { store } = world;
  const listeners = world.agents.available(world.agents.listening(server.id));
  const at = world.clock.now();
  const intake = new Intake(world);

  const admitOne = (inbound: IncomingMessage | PushEvent): Admission => {
    if (listeners.length === 0)
      return { accepted: false, refusal: 'not_permitted', reason: 'no agent uses this server' };
    const channelId = 'origin' in inbound ? inbound.coalesce?.channelId : inbound.channelId;
    if (channelId !== undefined && !server.channels.get(channelId)) {
      return {
        accepted: false,
        refusal: 'unknown_channel',
        reason: `the channel "${inline(channelId)}" is not registered`,
      };
    }
    const { event, message } = dedupeKeys(server.id, inbound);
    let seen = store.get<Seen>(event);
    if (!seen) {
      let arrived;
      try {
        arrived = readInbound(server, inbound, at, message !== undefined && store.get(message) !== undefined);
      } catch (error) {
        return { accepted: false, refusal: 'invalid', reason: `it has no canonical JSON form: ${messageOf(error)}` };
      }
      if (inbound.coalesce) seen = { at, coalesce: coalesce(world, intake, listeners, inbound, arrived) };
      else intake.offer(arrived, listeners);
      store.put(event, seen ?? { at });
      if (message) store.put(message, { at });
    }
    return seen?.coalesce ? { accepted: true, coalesce: seen.coalesce } : { accepted: true };
  };

  try {
    const admissions = batch.map(admitOne);
    intake.tellAgents();
    return admissions;
  } catch (error) {
    // Half a batch must not land: its dedupe keys would hide messages that no agent has been told of.
    world.fault(error);
    throw error;
  }
}
