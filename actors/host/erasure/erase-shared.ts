import { ERASED } from '../../../prompt/erased.ts';
import { forkName } from '../../../protocol/agent-id.ts';
import type { Store } from '../../../store/store.ts';
import { sweep, type Swept } from '../../../store/sweep.ts';
import { allowed, direct, kept, strangers } from '../../../store/tables/access.ts';
import { botRuns } from '../../../store/tables/bot-runs.ts';
import { chains } from '../../../store/tables/chains.ts';
import { channels } from '../../../store/tables/channels.ts';
import { cursors } from '../../../store/tables/cursors.ts';
import type { ErasedPerson } from '../../../store/tables/forgetting.ts';
import { owed } from '../../../store/tables/owed.ts';
import { Schedules, schedules } from '../../../store/tables/schedules.ts';
import { turnTimes } from '../../../store/tables/spend.ts';
import { subjects } from '../../../store/tables/subjects.ts';
import { newestAtTop, threads, topLevel } from '../../../store/tables/threads.ts';
import { undelivered } from '../../../store/tables/undelivered.ts';
import { withoutNames } from '../../servers/without-names.ts';
import type { Server } from '../../servers/server.ts';
import type { Marks } from './marks.ts';

/** Takes a person out of what belongs to their server, which may have left the config. Returns whether it knew them. */
function eraseFromServer(
  store: Store,
  { serverId, id, channels: own }: ErasedPerson,
  server: Server | undefined,
): boolean {
  const ids = [id, ...own.map(({ id }) => id)];
  const list = store.get(strangers.key(serverId)) ?? [];
  const theirs = list.filter((stranger) => ids.includes(stranger.id));
  const wasKnown = own.length + theirs.length > 0 || store.get(allowed.key(serverId, id)) !== undefined;
  for (const { serial } of theirs.flatMap((stranger) => stranger.kept)) store.delete(kept.key(serial));
  if (theirs.length > 0)
    store.put(
      strangers.key(serverId),
      list.filter((stranger) => !theirs.includes(stranger)),
    );
  for (const each of ids) store.delete(allowed.key(serverId, each));

  for (const { id: channelId } of own) {
    // It stays registered and direct: the connector will not say so again, and what comes there must still be checked.
    const key = channels.key(serverId, channelId);
    const channel = store.get(key);
    const unnamed = channel && { ...channel, label: `DM: ${ERASED}`, metadata: undefined };
    if (unnamed) server?.channels.replace(unnamed);
    store.put(key, unnamed);
    store.put(direct.key(serverId, channelId), []);
  }
  server?.owed.forget(({ params }) => own.some(({ id }) => id === params.channelId));
  server?.erased.add(id);
  const cursor = store.get(cursors.key(serverId));
  if (cursor !== undefined) store.put(cursors.key(serverId), withoutNames(cursor, new Set([id])));
  return wasKnown;
}

/**
 * Takes a person out of the tables that no one agent owns. What has come since the id `serial` was given out stays.
 * Returns whether there was anything of them.
 */
export async function eraseShared(
  store: Store,
  person: ErasedPerson,
  marks: Marks,
  serial: string,
  server: Server | undefined,
): Promise<boolean> {
  const { serverId, id } = person;
  const wasKnown = eraseFromServer(store, person, server);
  await store.committed();

  const places = person.channels.map(({ id: channelId }) =>
    forkName('', { kind: 'channel', serverId, channelId, threadId: null, label: '' }),
  );
  const isInDirect = (_: unknown, [name]: string[]) => places.includes(name!.slice(name!.indexOf('/')).split('~')[0]!);
  const unmark = <Parts extends unknown[], Value>(table: Swept<Parts, Value>) =>
    sweep(
      store,
      table,
      (row) => marks.without(row) !== row,
      (key, row) => store.put(key, marks.without(row)),
    );
  const counts = [
    await sweep(store, undelivered, ({ arrived }, [, came]) => came < serial && marks.owns(arrived.facts)),
    await sweep(
      store,
      undelivered,
      ({ arrived }, [, came]) => came < serial && (arrived.facts.people?.includes(marks.person) ?? false),
      (key, row) => store.put(key, marks.without(row)),
    ),
    await sweep(store, owed, (_, [serverId, , channelId]) => marks.isDirect({ serverId, channelId })),
    await sweep(store, turnTimes, (_, [, who]) => who === marks.person),
    await sweep(store, topLevel, isInDirect),
    await sweep(store, newestAtTop, isInDirect),
    await sweep(store, threads, isInDirect),
    // The row stays, as it links the messages on either side of it.
    await sweep(
      store,
      topLevel,
      ({ by }) => by?.person === marks.person,
      (key, said) => store.put(key, { ...said, by: { name: null }, text: null }),
    ),
    // A placeholder stays, so that a group's direct channel is not later taken for one person's own.
    await sweep(
      store,
      direct,
      (partners, [of]) => of === serverId && partners.includes(id),
      (key, partners) =>
        store.put(
          key,
          partners.map((partner) => (partner === id ? ERASED : partner)),
        ),
    ),
    await sweep(store, subjects, ({ conversation }) => marks.isDirect(conversation)),
    // One that is also for someone else goes on.
    await sweep(
      store,
      schedules,
      ({ conversation, people }) => marks.isDirect(conversation) || marks.isOnlyFor(people),
      (_, schedule) => new Schedules(store).remove(schedule),
    ),
    await unmark(schedules),
    await unmark(chains),
    await unmark(threads),
    await unmark(botRuns),
  ];
  return wasKnown || counts.some(({ picked }) => picked > 0);
}
