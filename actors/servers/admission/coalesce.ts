/** A sender may revise or withdraw an event until a model has seen it. After that it is history. */
import { senderOf } from '../../../machines/rules/tags.ts';
import type { Conversation } from '../../../protocol/conversation.ts';
import { ADDRESSING_TAGS } from '../../../protocol/mcpl.ts';
import type { Coalesce, CoalesceResult, IncomingMessage, PushEvent } from '../../../protocol/mcpl.ts';
import type { Arrived, Deferred } from '../../../protocol/records.ts';
import { subjectKey } from '../../../store/tables/subjects.ts';
import { Threads } from '../threads.ts';
import type { Intake } from './intake.ts';
import type { AdmissionPorts, Listener } from './ports.ts';

const MAX_NOTICES = 64;
const ADDRESSING = [...ADDRESSING_TAGS, 'chat:private'];

/** An edit rarely says again whom the message addressed or where it stood, so it takes that from what it replaces. */
export function inheritFrom(next: Arrived, { facts, source, tags, author, closed }: Arrived): Arrived {
  const addressed = facts.addressed || next.facts.addressed;
  const inherited = tags.filter(
    (tag) => ADDRESSING.includes(tag) || tag.startsWith('chat:from-') || tag === 'chat:ambient',
  );
  const merged = [...new Set([...next.tags, ...inherited])].filter((tag) => !addressed || tag !== 'chat:ambient');
  const conversation = facts.conversation ?? next.facts.conversation;
  return {
    ...next,
    source: { ...next.source, conversation, messageId: source.messageId ?? next.source.messageId },
    author: next.author ?? author,
    tags: merged,
    facts: {
      conversation,
      addressed,
      messageId: source.messageId ?? next.facts.messageId,
      conversational: facts.conversational || next.facts.conversational,
      sender: senderOf(merged),
      person: next.facts.person ?? facts.person,
      coalesced: true,
      revision: true,
    },
    ...(closed && { closed }),
  };
}

/** A later version of a message stands where the message did, though its push may not name the thread. */
function inPlace(next: Arrived, conversation: Conversation | null): Arrived {
  const named = next.facts.conversation;
  if (!conversation || (named && (named.channelId !== conversation.channelId || named.threadId !== null))) return next;
  return { ...next, source: { ...next.source, conversation }, facts: { ...next.facts, conversation } };
}

function batchOf(push: PushEvent, { key, channelId, data }: Coalesce, earlier?: Deferred): Deferred {
  const notices = [...(earlier?.notices ?? []), { eventId: push.eventId, timestamp: push.timestamp, data }];
  const dropped = (earlier?.dropped ?? 0) + Math.max(notices.length - MAX_NOTICES, 0);
  return { featureSet: push.featureSet, key, channelId, notices: notices.slice(-MAX_NOTICES), dropped };
}

function coalesce(
  ports: AdmissionPorts,
  intake: Intake,
  listeners: readonly Listener[],
  inbound: IncomingMessage | PushEvent,
  arrived: Arrived,
): CoalesceResult {
  const how = inbound.coalesce!;
  const scope =
    'origin' in inbound
      ? { featureSet: inbound.featureSet, channelId: how.channelId }
      : { featureSet: '', channelId: inbound.channelId };
  const key = subjectKey(arrived.source.serverId!, { key: how.key, ...scope });
  const subject = ports.store.get(key);

  const copies = (subject?.holders ?? []).map((holder) => ({ holder, item: intake.unread(holder) }));
  // An event that any agent has read is history for all of them.
  const read = new Set(copies.filter(({ item }) => !item).map(({ holder }) => holder.eventId));
  const holders = copies.filter(({ holder }) => !read.has(holder.eventId));
  const history = read.size > 0 ? 'some' : (subject?.history ?? (how.initial ? 'none' : 'unknown'));
  // A batch that is being rendered is frozen: another notice starts a new one, and anything else cancels it.
  const frozen = holders.filter(({ holder }) => how.deferred && ports.isRendering(key, holder.eventId));
  const removed = holders.filter((entry) => !frozen.includes(entry));
  // A copy that was only overheard has lost its place in the conversation.
  const prior = (removed.findLast(({ item }) => item?.facts.gate.rule !== 'fork-home') ?? removed.at(-1))?.item;
  for (const { holder } of removed) intake.withdraw(holder);

  let next = prior && !how.retract ? inheritFrom(arrived, prior) : inPlace(arrived, subject?.conversation ?? null);
  if (how.deferred) next = { ...next, deferred: batchOf(inbound as PushEvent, how, prior?.deferred) };
  for (const { name, settings } of listeners) new Threads(ports.store, name).heard(next, settings.forks, how);
  const adds = !how.retract || (history !== 'none' && inbound.content.length > 0);
  const added = adds ? intake.offer(next, listeners) : [];
  const kept = [...frozen.map(({ holder }) => holder), ...(how.retract ? [] : added)];
  ports.store.put(key, {
    at: arrived.source.acceptedAt,
    history,
    holders: kept,
    conversation: next.facts.conversation,
  });

  const priorEventId = prior?.source.eventId ?? undefined;
  if (how.retract) return { outcome: history === 'none' ? 'retracted' : adds ? 'noted' : 'consumed', priorEventId };
  if (prior) return { outcome: 'replaced', priorEventId };
  return { outcome: how.deferred || history === 'none' ? 'first' : 'appended' };
}

/** Gives an item to the agents that listen. A coalesced one has an outcome to report. */
export function takeIn(...call: Parameters<typeof coalesce>): CoalesceResult | undefined {
  const [ports, intake, listeners, inbound, arrived] = call;
  if (inbound.coalesce) return coalesce(...call);
  for (const { name, settings } of listeners) new Threads(ports.store, name).heard(arrived, settings.forks);
  return void intake.offer(arrived, listeners);
}
