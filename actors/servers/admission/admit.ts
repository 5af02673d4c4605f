import { inline, type Conversation } from '../../../protocol/conversation.ts';
import { messageOf } from '../../../protocol/errors.ts';
import type { Admission, IncomingMessage, PushEvent } from '../../../protocol/mcpl.ts';
import { seen as seenIds } from '../../../store/tables/seen.ts';
import type { Access } from './access.ts';
import { takeIn } from './coalesce.ts';
import { Intake } from './intake.ts';
import type { AdmissionPorts } from './ports.ts';
import { idOf, readInbound, type Inlet } from './read-inbound.ts';

/** Ids are unique only within a server and a channel. A message with an event id is also remembered by its own id. */
function dedupeKeys(serverId: string, inbound: IncomingMessage | PushEvent) {
  if ('origin' in inbound) {
    const { coalesce, origin, eventId } = inbound;
    const channelId = coalesce?.channelId ?? idOf(origin.mcplChannelId) ?? idOf(origin.channelId) ?? '';
    return { event: seenIds.key(serverId, channelId, 'event', eventId) };
  }
  const message = seenIds.key(serverId, inbound.channelId, 'message', inbound.messageId);
  return inbound.eventId
    ? { event: seenIds.key(serverId, inbound.channelId, 'event', inbound.eventId), message }
    : { event: message };
}

/**
 * Takes in the items of one request, together. Each is staged with its dedupe key, and the caller must not pass on the
 * answers before the commit. Throws when the host cannot take input.
 */
export function admit(
  ports: AdmissionPorts,
  server: Inlet & { access: Access; say(place: Conversation, text: string): Promise<boolean> },
  batch: (IncomingMessage | PushEvent)[],
): Admission[] {
  ports.assertAccepting();
  const { store, recipients } = ports;
  const listeners = recipients.available(recipients.listening(server.id));
  const at = ports.clock.now();
  const intake = new Intake(ports);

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
    let seen = store.get(event);
    if (!seen) {
      let arrived;
      try {
        arrived = readInbound(server, inbound, at, message !== undefined && store.get(message) !== undefined);
      } catch (error) {
        return { accepted: false, refusal: 'invalid', reason: `it has no canonical JSON form: ${messageOf(error)}` };
      }
      const answer = ports.readAnswer(arrived);
      const isKept = server.access.isFromStranger(arrived) && !answer?.isFromApprover;
      const { line } = (!isKept && answer) || {};
      if (line) store.after(() => void server.say(arrived.facts.conversation!, line));
      const coalesce = isKept
        ? server.access.keep(inbound, arrived)
        : answer
          ? undefined
          : takeIn(ports, intake, listeners, inbound, arrived);
      store.put(event, (seen = { at, coalesce }));
      if (message) store.put(message, { at });
    }
    return seen.coalesce ? { accepted: true, coalesce: seen.coalesce } : { accepted: true };
  };

  try {
    const admissions = batch.map(admitOne);
    intake.tellAgents();
    return admissions;
  } catch (error) {
    // Half a batch must not land: its dedupe keys would hide messages that no agent has been told of.
    store.fail(error);
    throw error;
  }
}
