/** Turns what an agent or an operator wrote into one channel, or says why it can't. */
import { describeConversation, inline, type Conversation } from '../../protocol/conversation.ts';
import type { ChannelDescriptor } from '../../protocol/mcpl.ts';

/** A label, whatever its case, a leading `#` or a trailing parenthesis. */
export function bareLabel(label: string): string {
  const text = label.trim();
  const open = text.endsWith(')') ? text.lastIndexOf('(') : -1;
  return (open > 0 ? text.slice(0, open) : text).trim().replace(/^#/, '').toLowerCase();
}

function rawIdOf({ address }: ChannelDescriptor): string | undefined {
  const raw = (address as { channelId?: unknown } | null | undefined)?.channelId;
  return typeof raw === 'string' || typeof raw === 'number' ? String(raw) : undefined;
}

const partnerIn = (label: string) => /^DM:\s*@?(.+)$/i.exec(label.trim())?.[1];

export function isDm(channel: ChannelDescriptor | undefined): boolean {
  const { label = '', metadata = {} } = channel ?? {};
  return partnerIn(label) !== undefined || metadata.channelType === 'dm' || metadata.isDM === true;
}

function dmNamesOf(channel: ChannelDescriptor): string[] {
  const { label, metadata = {} } = channel;
  const labelled = partnerIn(label);
  const names = isDm(channel) ? [labelled, metadata.recipientName, metadata.username] : [metadata.recipientName];
  return names.flatMap((name) => (typeof name === 'string' && name ? [name.toLowerCase()] : []));
}

/** The keys under which a directory must be able to find a channel, besides its id. */
export function namesOf(channel: ChannelDescriptor): string[] {
  const raw = rawIdOf(channel);
  const dms = dmNamesOf(channel).map((name) => `dm ${name}`);
  return [...new Set([...(raw === undefined ? [] : [`raw ${raw}`]), ...dms, `label ${bareLabel(channel.label)}`])];
}

/** One server's channels. */
export interface Directory {
  readonly id: string;
  get(channelId: string): ChannelDescriptor | undefined;
  /** By a key from `namesOf`. */
  named(name: string): Iterable<ChannelDescriptor>;
  /** Every key that `named` knows. */
  names(): Iterable<string>;
}

export type Resolved = { place: Conversation } | { problem: string };

export const placeOf = (
  serverId: string,
  { id, label }: ChannelDescriptor,
  threadId: string | null = null,
): Conversation => ({
  kind: 'channel',
  serverId,
  channelId: id,
  threadId,
  label,
});

const MAX_LISTED = 8;
const MAX_SPLITS = 16;

export const listPlaces = (places: Conversation[]): string =>
  places.slice(0, MAX_LISTED).map(describeConversation).join(', ') +
  (places.length > MAX_LISTED ? ` and ${places.length - MAX_LISTED} more` : '');

const one = (channel: ChannelDescriptor | undefined) => (channel ? [channel] : []);

type Step = (server: Directory, name: string) => Iterable<ChannelDescriptor>;

/** The first step that matches anything decides, so an id can never be shadowed by someone's choice of label. */
const STEPS: Step[] = [
  (server, name) => one(name.startsWith(`${server.id}/`) ? server.get(name.slice(server.id.length + 1)) : undefined),
  (server, name) => one(server.get(name)),
  (server, name) => server.named(`raw ${name}`),
  (server, name) => (name.startsWith('@') ? server.named(`dm ${name.slice(1).toLowerCase()}`) : []),
  (server, name) => server.named(`label ${bareLabel(name)}`),
];

function match(target: string, servers: readonly Directory[]): Conversation[] {
  // An id, a label and a thread may each hold a `~` of their own, so every way to split is a reading.
  const splits = [...target.matchAll(/(?<=.)~(?=.)/gs)].slice(0, MAX_SPLITS);
  const readings: [name: string, threadId: string | null][] = [
    [target, null],
    ...splits.map(({ index }): [string, string] => [target.slice(0, index), target.slice(index + 1)]),
  ];
  for (const step of STEPS) {
    for (const [name, threadId] of readings) {
      const found = servers.flatMap((server) =>
        Array.from(step(server, name), (channel) => placeOf(server.id, channel, threadId)),
      );
      if (found.length > 0) return found;
    }
  }
  return [];
}

/** Channels whose label shares the most of its start or its end with `name`. */
export function nearLabels(name: string, servers: readonly Directory[]): string {
  const wanted = bareLabel(name.replace(/^@/, ''));
  const best: { score: number; server: Directory; key: string }[] = [];
  for (const server of servers) {
    for (const key of server.names()) {
      if (!key.startsWith('label ')) continue;
      let score = 0;
      while (score < wanted.length && key[score + 6] === wanted[score]) score++;
      for (let back = 1; back <= wanted.length && key.at(-back) === wanted.at(-back); back++) score++;
      if (wanted && key.includes(wanted, 6)) score += wanted.length;
      if (best.length === 5 && score <= best[4]!.score) continue;
      best.push({ score, server, key });
      best.sort((a, b) => b.score - a.score).splice(5);
    }
  }
  const places = best.flatMap(({ server, key }) =>
    Array.from(server.named(key), (channel) => placeOf(server.id, channel)),
  );
  return places.length > 0 ? `Nearest: ${listPlaces(places)}.` : 'No channel is registered.';
}

/** Resolves `NAME` to a channel's root, or `NAME~THREAD` to a thread. Whether it is routable is the caller's check. */
export function resolveTarget(target: string, servers: readonly Directory[]): Resolved {
  if (target === '') return { problem: 'No target was named.' };
  const found = match(target, servers);
  if (found.length === 1) return { place: found[0]! };
  const written = `"${inline(target)}"`;
  if (found.length > 1) return { problem: `${written} could be ${listPlaces(found)}. Write it as server/channel-id.` };
  return { problem: `No channel matches ${written}. ${nearLabels(target.split('~')[0]!, servers)}` };
}
