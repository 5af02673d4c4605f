/** A test host with a room of every kind of channel, and short ways to play a turn and read what came of it. */
import { SILENCED } from '../../prompt/notices.ts';
import { call, Room, type Round, type TestHostOptions } from '../../testing/index.ts';
import { start as startHost } from '../start.ts';

export { call, cutOff, httpError, refusal, rpcError, stalled, thought, truncated } from '../../testing/index.ts';

export const MODES = ['locus', 'hybrid', 'explicit', 'disabled'] as const;
/** The modes in which plain text follows the route. */
export const ROUTED = ['locus', 'hybrid'] as const;
/** The modes that read envelopes, each with its marker. */
export const MARKED = [
  ['hybrid', '>>>'],
  ['explicit', '>>'],
] as const;

export { GENERAL, OPS } from '../start.ts';
export const DM = '#DM: Noor (chat / dm)';
export const ATTIC = '#attic (chat / attic)';
/** How the result of a send ends. */
export const NOW_SILENT = `\n\n${SILENCED}`;
export const WAKE_ON_ALL = { wake: [{ behavior: 'wake' as const }] };

const CHANNELS = [
  { id: 'general' },
  { id: 'ops', target: 'root' },
  { id: 'dm', label: 'DM: Noor', target: 'root', dm: true },
  { id: 'attic', initiallyOpen: false },
  { id: 'legacy', target: 'none' },
  { id: 'news', direction: 'inbound' },
] as const;

/** A call that does nothing but give the turn another round. */
export const read = call('chat--read');
/** A send by the server's own tool, which posts `ops: Sent.` */
export const send = call('chat--send_message', { channelId: 'ops', content: 'Sent.' });
export const skip = call('skip_reply');
export const publish = (content, selectors = {}) => call('channel_publish', { content, ...selectors });
export const open = (channelId, more = {}) => call('channel_open', { channelId, ...more });

/** A round during which something happens. The model is shown it in the round after. */
export const during =
  (happening: () => unknown, ...blocks): Round =>
  async () => {
    await happening();
    return [...blocks, read];
  };

/** A second server's room, and the option that connects it as `other`. */
export function otherServer(channels = [{ id: 'general', label: '#lobby' }]) {
  const other = new Room({ channels });
  return { other, mcpServers: { other: { connect: other.connect } } };
}

/** Starts a host whose retries take no time. It is stopped, and its journal replayed, when the test ends. */
export async function stage(agent: TestHostOptions['agent'] = {}, { room: given, ...options }: TestHostOptions = {}) {
  const test = await startHost({
    ...(!options.agents && { agent: { retry: { baseDelayMs: 0 }, ...agent } }),
    room: { channels: CHANNELS, ...given, tools: { read: () => 'Read.', ...given?.['tools'] } },
    ...options,
  });
  const { room, model, clock, traced } = test;

  const ids = () => traced('prose:drafts-held').flatMap(({ draftIds }) => draftIds);
  const numbered = (text: string) => ids().reduce((all, id, index) => all.replaceAll(id, `D${index + 1}`), text);
  const textOf = (n: number) => model.requests[n - 1]?.text ?? '';

  /** Lets the time pass, and waits until the agent has nothing left to do. */
  async function settle(ms = 0) {
    await clock.advance(ms);
    await test.idle();
  }

  /** Gives the model its rounds and wakes it, by default with a mention in #general. Does not wait for the end. */
  async function begin(rounds: Round[], wake: () => unknown = () => room.mention('general')) {
    model.script(...rounds);
    await wake();
    await clock.advance(0);
  }

  return Object.assign(test, {
    settle,
    begin,
    play: (rounds: Round[], wake?: () => unknown) => begin(rounds, wake).then(test.idle),

    /** Mentions the agent in several places at once, each `channel` or `channel/thread`. */
    mentions:
      (...places: string[]) =>
      () =>
        room.batch(
          ...places.map((place) => {
            const [channel, thread] = place.split('/');
            return room.message(channel, 'Hello?', { addressed: true, thread });
          }),
        ),
    heartbeat: () => room.heartbeat(),

    /** The id of the nth draft, counting from 1. */
    id: (n: number) => ids()[n - 1],
    /** Every draft, oldest first, as `reason state: text`. */
    drafts: async () =>
      (await test.host.drafts({ all: true })).map(({ reason, state, text }) => `${reason} ${state}: ${text}`).reverse(),
    /** A round that calls `drafts` on the drafts of these numbers, once they exist. */
    onDrafts:
      (action: string, numbers: number[], more = {}, ...beside) =>
      async () => {
        await test.until(() => ids().length >= Math.max(...numbers));
        return [...beside, call('drafts', { action, draftIds: numbers.map((n) => ids()[n - 1]), ...more })];
      },

    /** The notices of one tag that are new in the nth request, or else all so far. Drafts are called D1, D2… */
    told: (tag: string, n?: number) =>
      numbered(n ? textOf(n).slice(textOf(n - 1).length) : textOf(model.requests.length))
        .split('\n')
        .flatMap((line) => (line.startsWith(`[${tag}] `) ? [line.slice(tag.length + 3)] : [])),
    /** The tool results that the nth request carries. An error begins with `Error: `. */
    results: (n: number) =>
      model.requests[n - 1].results.map(({ text, isError }) => numbered(isError ? `Error: ${text}` : text)),

    /** What woke each turn. */
    turns: () => traced('turn:started').map(({ causes }) => causes.join('+')),
    /** The message that each route answers. */
    edges: () => traced('turn:route').map(({ candidates }) => candidates[0]?.messageId),
    chunks: () => room.sent('channels/outgoing/chunk').map(({ channelId, delta }) => `${channelId}: ${delta}`),
    completes: () =>
      room.sent('channels/outgoing/complete').map(({ channelId, content }) => `${channelId}: ${content[0].text}`),
  });
}

/** Matches a text that has each of these parts, in this order. */
export const saying = (...parts: string[]) =>
  expect.stringMatching(new RegExp(parts.map((part) => part.replace(/[^\w\s]/g, '\\$&')).join('.*'), 's'));
