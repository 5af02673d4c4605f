/** The store's layout. Every key is its table and its parts, each ended by a separator, so any key is also a prefix. */

const END = '\x1f';

/** Anyone's string as part of a key, with no separator in it and nothing that UTF-8 would lose. */
const foreign = (text: string) => JSON.stringify(text);
const number = (value: number) => String(value).padStart(12, '0');

export const keys = {
  meta: `meta${END}`,

  // By agent id, which holds no control character.
  agent: (agent: string) => `agent${END}${agent}${END}`,
  /** When an agent that is not in memory must be loaded. */
  due: (agent: string) => `due${END}${agent}${END}`,
  pause: (family: string) => `pause${END}${family}${END}`,
  forgetting: (family: string) => `forgetting${END}${family}${END}`,
  item: (agent: string, item: number) => `item${END}${agent}${END}${number(item)}`,
  history: (agent: string, seq: number) => `history${END}${agent}${END}${number(seq)}`,
  words: (agent: string, segment: string) => `words${END}${agent}${END}${segment}`,
  summary: (agent: string, from: number) => `summary${END}${agent}${END}${number(from)}`,

  step: (agent: string, seq: number) => `step${END}${agent}${END}${number(seq)}`,
  /** The steps that carry a checkpoint. */
  cut: (agent: string, seq: number) => `cut${END}${agent}${END}${number(seq)}`,
  /** The step that showed the items up to `through`. */
  shown: (agent: string, through: number) => `shown${END}${agent}${END}${number(through)}`,
  mentions: (messageId: string) => `mention${END}${foreign(messageId)}${END}`,
  mention: (messageId: string, agent: string, item: number) => `${keys.mentions(messageId)}${agent}${END}${item}`,

  draft: (id: string) => `draft${END}${id}`,
  draftIndex: (scope: string, which: 'open' | 'all') => `drafts${END}${scope}${END}${which}${END}`,
  draftCount: (scope: string) => `drafts${END}${scope}${END}count`,
  /** The unconfirmed draft with this digest of place and text. */
  doubt: (agent: string, digest: string) => `doubt${END}${agent}${END}${digest}`,

  seen: (serverId: string, ...identity: (string | null)[]) => `seen${END}${JSON.stringify([serverId, ...identity])}`,
  subject: (serverId: string, ...identity: string[]) => `subject${END}${JSON.stringify([serverId, ...identity])}`,
  home: (conversationKey: string) => `home${END}${conversationKey}`,

  server: (serverId: string) => `server${END}${foreign(serverId)}`,
  cursor: (serverId: string) => `cursor${END}${foreign(serverId)}`,
  channels: (serverId: string) => `channel${END}${foreign(serverId)}${END}`,
  channel: (serverId: string, channelId: string) => keys.channels(serverId) + foreign(channelId),
  choice: (serverId: string, channelId: string) => `choice${END}${JSON.stringify([serverId, channelId])}`,
  owedBy: (serverId: string) => `owed${END}${foreign(serverId)}${END}`,
  owed: (serverId: string, streamId: string, channelId: string) =>
    `${keys.owedBy(serverId)}${streamId}${END}${foreign(channelId)}`,
};

export interface Range {
  gte: string;
  lt: string;
}

/** Every key that starts with `prefix`, whose last character is ASCII. */
export const under = (prefix: string): Range => ({
  gte: prefix,
  lt: prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1),
});

/** A whole table, or one agent's part of it. */
export const table = (name: string, agent?: string): Range =>
  under(`${name}${END}${agent === undefined ? '' : agent + END}`);

/** The parts of a table that belong to an agent and to its forks. */
export const ofFamily = (name: string, family: string): Range[] => [
  table(name, family),
  under(`${name}${END}${family}/`),
];

export const partsOf = (key: string): string[] => key.split(END).slice(1);

/** A fork is named after its template: `ada/chat/general`. */
export const familyOf = (agent: string): string => agent.split('/', 1)[0]!;
