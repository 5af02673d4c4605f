/** Reading what the gateway did not bring. */
import { ChannelType, Routes, type APIMessage } from 'discord-api-types/v10';
import { from, lastValueFrom, mergeMap, toArray } from 'rxjs';
import type { Api } from './api.ts';
import { FORUMS, WITH_THREADS, type Guild, type GuildChannel } from './guild.ts';
import { compare, timeOf } from './snowflake.ts';

type ThreadPage = { threads: GuildChannel[]; has_more: boolean };

const PAGE = 100;
const REQUESTS_AT_ONCE = 5;

/** One page, oldest first. It is empty where the bot may not read. */
export async function page(
  api: Api,
  channelId: string,
  query: { limit: number; before?: string; after?: string },
): Promise<APIMessage[]> {
  const messages = (await api.find<APIMessage[]>(Routes.channelMessages(channelId), query)) ?? [];
  return messages.sort((one, other) => compare(one.id, other.id));
}

export async function* messagesAfter(api: Api, channelId: string, after: string): AsyncGenerator<APIMessage> {
  for (;;) {
    const messages = await page(api, channelId, { after, limit: PAGE });
    yield* messages;
    if (messages.length < PAGE) return;
    after = messages.at(-1)!.id;
  }
}

/** Those of a guild's channels and threads that have a message after that id. The guild has just been loaded. */
export async function withNews(api: Api, guild: Guild, active: GuildChannel[], after: string): Promise<GuildChannel[]> {
  const readable = guild.visible.filter(({ id }) => guild.may('Read Message History', id));
  const archived = await lastValueFrom(
    from(readable.filter(({ type }) => WITH_THREADS.includes(type))).pipe(
      mergeMap((channel) => archivedSince(api, channel, timeOf(after)), REQUESTS_AT_ONCE),
      toArray(),
    ),
  );
  const threads = [...archived.flat(), ...active].filter(({ parent_id }) =>
    readable.some(({ id }) => id === parent_id),
  );
  return [...readable.filter(({ type }) => !FORUMS.includes(type)), ...threads].filter(
    ({ last_message_id }) => compare(last_message_id ?? '0', after) > 0,
  );
}

/** A thread may be archived after an hour's silence, and is then listed only under its channel. */
async function archivedSince(api: Api, { id, type }: GuildChannel, time: number): Promise<GuildChannel[]> {
  const found: GuildChannel[] = [];
  // The public ones are listed by when they were archived, the latest first.
  for (let before: string | undefined; ;) {
    const list: ThreadPage | undefined = await api.find(Routes.channelThreads(id, 'public'), { before, limit: PAGE });
    found.push(...(list?.threads ?? []));
    before = list?.threads.at(-1)?.thread_metadata?.archive_timestamp;
    if (!list?.has_more || !before || Date.parse(before) < time) break;
  }
  // The private ones that the bot is in are listed by id.
  for (let before: string | undefined; type === ChannelType.GuildText;) {
    const list: ThreadPage | undefined = await api.find(Routes.channelJoinedArchivedThreads(id), {
      before,
      limit: PAGE,
    });
    found.push(...(list?.threads ?? []));
    before = list?.threads.at(-1)?.id;
    if (!list?.has_more || !before) break;
  }
  return found;
}
