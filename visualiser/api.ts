import { z } from 'zod';
import { stepsBackFrom, stepsFrom } from '../journal/pages.ts';
import { describeMessage } from '../journal/story/describe-message.ts';
import { startsTurn } from '../journal/story/turn-reader.ts';
import { why } from '../journal/why.ts';
import { describeConversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Room } from '../testing/room.ts';
import { Bookmarks } from './bookmarks.ts';
import type { Source } from './source.ts';
import { viewRow } from './view-row.ts';
import { viewStep } from './view-step.ts';
import type { Api } from './views.ts';

const MOST_AGENTS = 100;
const MOST_MESSAGES = 200;
/** Past so many new steps, it is cheaper to ask where the journal ends than to read them. */
const MOST_NEW = 200;

const position = z.object({ agent: z.string(), seq: z.int().nonnegative() });
const limit = z.int().min(1).max(500);

/** The argument of each of the API's methods. */
export const ASKS = {
  overview: z.object({ filter: z.string() }),
  newest: position,
  rows: position.extend({ limit }),
  step: position,
  turnNear: position.extend({ forward: z.boolean() }),
  find: z.object({ messageId: z.string() }),
  drafts: z.object({ before: z.string().optional(), limit }),
  room: z.object({}),
  say: z.object({ channel: z.string(), thread: z.string().optional(), text: z.string(), addressed: z.boolean() }),
} satisfies { [Name in keyof Api]: z.ZodType<Parameters<Api[Name]>[0]> };

export function createApi(source: Source, room?: Room): Api {
  const bookmarks = new Bookmarks();
  const isLive = async () => (await source.live?.()) ?? source.status !== undefined;

  function theRoom(): Room {
    if (!room) throw new Refused('This visualiser has no room.');
    return room;
  }

  return {
    async overview({ filter }) {
      const wanted = filter.toLowerCase();
      const spans = (await source.spans()).filter(({ agent }) => agent.toLowerCase().includes(wanted));
      const rank = (agent: string) => (agent === filter ? 0 : agent.includes('/') ? 2 : 1);
      return {
        agents: spans.sort((a, b) => rank(a.agent) - rank(b.agent)).slice(0, MOST_AGENTS),
        matches: spans.length,
        live: await isLive(),
        hasDrafts: source.drafts !== undefined,
        hasRoom: room !== undefined,
      };
    },

    async newest({ agent, seq }) {
      const steps = await source.steps(agent, seq + 1, MOST_NEW);
      const span = steps.length < MOST_NEW ? undefined : (await source.spans()).find((each) => each.agent === agent);
      return { last: span?.last ?? steps.at(-1)?.seq ?? seq, live: await isLive() };
    },

    rows: async ({ agent, seq, limit }) => (await source.steps(agent, seq, limit)).map(viewRow),

    step: ({ agent, seq }) => viewStep(source, agent, seq, bookmarks),

    async turnNear({ agent, seq, forward }) {
      for await (const step of forward ? stepsFrom(source, agent, seq + 1) : stepsBackFrom(source, agent, seq - 1)) {
        if (startsTurn(step)) return step.seq;
      }
      return null;
    },

    async find({ messageId }) {
      return (await why(source, messageId)).map((story) => ({
        agent: story.agent,
        seq: story.turns[0]?.ended?.seq ?? (story.reading.state === 'unread' ? story.arrived : story.reading).seq,
        story: describeMessage(story),
      }));
    },

    async drafts(query) {
      const drafts = (await source.drafts?.(query)) ?? [];
      return drafts.map((draft) => ({ ...draft, where: draft.place && describeConversation(draft.place) }));
    },

    room() {
      const { channels, transcript } = theRoom();
      return Promise.resolve({
        channels: channels.map(({ id, label, target, dm }) => ({ id, label, threads: target === 'exact', dm })),
        messages: transcript.slice(-MOST_MESSAGES).map(({ channelId, threadId, messageId, author, text, from }) => {
          return { channelId, threadId, id: messageId, author, text, own: from === 'agent' };
        }),
      });
    },

    async say({ channel, text, ...how }) {
      const { accepted, reason } = await theRoom().say(channel, text, { ...how, author: 'You' });
      if (!accepted) throw new Refused(reason ?? 'The host did not accept the message.');
      return null;
    },
  };
}
