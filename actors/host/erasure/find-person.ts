import { isDm } from '../../../machines/rules/targets.ts';
import type { Conversation } from '../../../protocol/conversation.ts';
import { personOf, hasId } from '../../../protocol/person.ts';
import type { Store } from '../../../store/store.ts';
import { direct } from '../../../store/tables/access.ts';
import { agents } from '../../../store/tables/agents.ts';
import { approvals } from '../../../store/tables/approvals.ts';
import { channels } from '../../../store/tables/channels.ts';
import { drafts } from '../../../store/tables/drafts.ts';
import type { Erasure } from '../../../store/tables/forgetting.ts';
import { history } from '../../../store/tables/history.ts';
import { items } from '../../../store/tables/items.ts';
import { steps } from '../../../store/tables/journal.ts';
import type { Marks } from './marks.ts';

/**
 * These forks, and every fork of another agent that was asked, directly or not, by one of them or from a place that
 * `isTheirs`.
 */
export async function withPeerForks(
  store: Store,
  forks: string[],
  isTheirs?: (place: Conversation) => boolean,
): Promise<string[]> {
  const all = new Set(forks);
  const askedBy = new Map<string, string[]>();
  await store.committed();
  for await (const page of store.scan(agents.range())) {
    for (const [[fork], { peers }] of page) {
      const asker = peers?.reply?.asker;
      if (asker && isTheirs?.(asker.conversation)) all.add(fork);
      else if (asker) (askedBy.get(asker.id) ?? askedBy.set(asker.id, []).get(asker.id)!).push(fork);
    }
  }
  for (const fork of all) for (const asked of askedBy.get(fork) ?? []) all.add(asked);
  return [...all];
}

/** A person's direct channels, and the forks that live there. One in which someone else has written is not theirs alone. */
export async function findDirect(store: Store, serverId: string, id: string): Promise<Required<Erasure>> {
  const person = personOf(serverId, id);
  const writers = new Map<string, Set<string>>();
  const note = (channelId: string, ...people: string[]) =>
    writers.set(channelId, new Set([...(writers.get(channelId) ?? []), ...people]));
  const registered = (channelId: string) => store.get(channels.key(serverId, channelId));

  await store.committed();
  // Where a direct channel has its partner's own id, no partner is listed.
  for await (const page of store.scan(direct.range(serverId)))
    for (const [[, channelId], partners] of page)
      note(channelId, ...(channelId === id ? [id] : partners).map((partner) => personOf(serverId, partner)));
  // A store from format 1 lists none, and a connector may mark only the channel as direct.
  const isDirect = new Map<string, boolean>();
  const sideAgents = new Map<string, string>();
  for await (const page of store.scan(items.range())) {
    for (const [[agent], { facts, tags }] of page) {
      const { conversation: place, conversational, person: writer } = facts;
      if (writer === person && facts.gate.rule === 'tuned-out') sideAgents.set(agent, place!.channelId);
      if (place?.serverId !== serverId || !conversational || !writer || !hasId(writer)) continue;
      const { channelId } = place;
      if (!isDirect.has(channelId))
        isDirect.set(channelId, channelId === `author ${id}` || isDm(registered(channelId)));
      if (isDirect.get(channelId) || tags.includes('chat:dm')) note(channelId, writer);
    }
  }
  const theirs = [...writers].flatMap(([channelId, people]) =>
    people.size === 1 && people.has(person) ? channelId : [],
  );

  // All that a side agent has written is summaries, so it goes whole.
  const forks = [...sideAgents.keys()];
  for await (const page of store.scan(agents.range()))
    for (const [[fork], { home }] of page)
      if (home?.serverId === serverId && theirs.includes(home.channelId)) forks.push(fork);
  const isTheirs = (place: Conversation) => place.serverId === serverId && theirs.includes(place.channelId);
  return {
    forks: await withPeerForks(store, forks, isTheirs),
    person: {
      serverId,
      id,
      channels: theirs.map((id) => ({ id, label: registered(id)?.label })),
      summarised: [...sideAgents.values()],
    },
  };
}

/** The agents and forks that hold anything of a person. No index has that, so it reads every table that could. */
export async function findHolders(store: Store, marks: Marks): Promise<Set<string>> {
  const holders = new Set<string>();
  const look = (agent: string, row: unknown) => {
    if (!holders.has(agent) && marks.without(row) !== row) holders.add(agent);
  };
  await store.committed();
  for await (const page of store.scan(items.range()))
    for (const [[agent], { facts }] of page)
      if (marks.owns(facts) || facts.people?.includes(marks.person)) holders.add(agent);
  for await (const page of store.scan(history.range())) for (const [[agent], entry] of page) look(agent, entry);
  for await (const page of store.scan(agents.range())) for (const [[agent], record] of page) look(agent, record);
  for await (const page of store.scan(approvals.range())) for (const [, call] of page) look(call.agent, call);
  for await (const page of store.scan(drafts.range())) for (const [, draft] of page) look(draft.agent, draft);
  for await (const page of store.scan(steps.range())) for (const [, step] of page) look(step.agent, step);
  return holders;
}

/** The agents and forks that hold messages from this server with no author's id, as all that format 1 stored are. */
export async function findUnattributed(store: Store, serverId: string): Promise<string[]> {
  const holders = new Set<string>();
  for await (const page of store.scan(items.range())) {
    for (const [[agent], { author, facts }] of page) {
      if (author !== null && !hasId(facts.person) && facts.conversation?.serverId === serverId) holders.add(agent);
    }
  }
  return [...holders];
}
