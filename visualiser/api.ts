import { z } from 'zod';
import { DraftStates } from '../journal/draft-states.ts';
import { stepsBackFrom, stepsFrom } from '../journal/pages.ts';
import { describeMessageWith } from '../journal/story/describe-message.ts';
import { describeTime, DRAFTED_BECAUSE, type TimeWriter } from '../journal/story/phrases.ts';
import { startsTurn } from '../journal/story/turn-reader.ts';
import { why } from '../journal/why.ts';
import { conversation, describeConversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Draft } from '../protocol/operator.ts';
import type { Room } from '../testing/room.ts';
import { AgentLabels } from './agent-labels.ts';
import { Bookmarks } from './bookmarks.ts';
import { createChatApi } from './chat-api.ts';
import { findAgents, forksLast } from './find-agents.ts';
import { stepOfDraft } from './find-steps.ts';
import type { Source } from './source.ts';
import { timeWriter } from './time.ts';
import { viewRows } from './view-row.ts';
import { viewStep } from './view-step.ts';
import type { Api } from './views.ts';

export interface PageOptions {
  /** A room for the page to show and write in. */
  room?: Room;
  /** How the page's reader can resend or dismiss a draft. The default is the calls of `Host`. */
  draftCommands?: (draft: Draft) => string[];
}

const MOST_MESSAGES = 200;
/** Past so many new steps, it is cheaper to ask where the journal ends than to read them. */
const MOST_NEW = 200;

const position = z.object({ agent: z.string(), seq: z.int().nonnegative() });
const limit = z.int().min(1).max(500);
const paged = z.object({ cursor: z.string().optional(), limit });
const zone = z.string().optional();

/** The argument of each of the API's methods. */
export const ASKS = {
  state: z.object({}),
  overview: z.object({}),
  chats: paged,
  chat: paged.extend({ conversation, near: z.number().optional() }),
  search: paged.extend({ query: z.string() }),
  links: paged,
  asker: z.object({ from: z.string(), channelId: z.string(), at: z.number(), text: z.string().optional() }),
  approvals: z.object({}),
  schedules: paged,
  agent: z.object({ agent: z.string().optional() }),
  agents: z.object({ filter: z.string() }),
  newest: position,
  rows: position.extend({ limit }),
  step: position.extend({ zone }),
  turnNear: position.extend({ forward: z.boolean() }),
  story: position.extend({ messageId: z.string(), zone }),
  drafts: z.object({ before: z.string().optional(), limit }),
  draftStep: z.object({ id: z.string() }),
  room: z.object({}),
  say: z.object({ channel: z.string(), thread: z.string().optional(), text: z.string(), addressed: z.boolean() }),
} satisfies { [Name in keyof Api]: z.ZodType<Parameters<Api[Name]>[0]> };

function hostCalls({ id, place, state }: Draft): string[] {
  const how = !place ? ", { to: 'CHANNEL' }" : state === 'unconfirmed' ? ', { confirmDuplicate: true }' : '';
  return [`host.resend('${id}'${how})`, `host.dismiss('${id}')`];
}

/** A browser may know a zone that Node does not. Times are then in UTC, and say so. */
function timeIn(zone: string | undefined): TimeWriter {
  try {
    return zone === undefined ? describeTime : timeWriter(zone);
  } catch {
    return describeTime;
  }
}

export function createApi(source: Source, { room, draftCommands = hostCalls }: PageOptions = {}): Api {
  const bookmarks = new Bookmarks();
  const labels = new AgentLabels(source);
  const drafts = new DraftStates(source);

  function theRoom(): Room {
    if (!room) throw new Refused('This visualiser has no room.');
    return room;
  }

  return {
    ...createChatApi(source, draftCommands),

    async state() {
      if (source.live) return (await source.live()) ? 'live' : 'stopped';
      return source.status ? 'live' : 'log';
    },

    overview: () =>
      Promise.resolve({
        redacted: source.header?.redacted === true,
        hasDrafts: source.drafts !== undefined,
        hasSchedules: source.schedules !== undefined,
        hasRoom: room !== undefined,
      }),

    async agent({ agent }) {
      const spans = await source.spans();
      const span = agent ? spans.find((each) => each.agent === agent) : forksLast(spans)[0];
      return span ? { ...span, label: await labels.of(span.agent) } : null;
    },

    agents: async ({ filter }) => findAgents(await source.spans(), labels, filter),

    async newest({ agent, seq }) {
      const steps = await source.steps(agent, seq + 1, MOST_NEW);
      const span = steps.length < MOST_NEW ? undefined : (await source.spans()).find((each) => each.agent === agent);
      return span?.last ?? steps.at(-1)?.seq ?? seq;
    },

    rows: ({ agent, seq, limit }) => viewRows(source, agent, seq, limit),

    step: ({ agent, seq, zone }) => viewStep(source, agent, seq, { bookmarks, drafts, time: timeIn(zone) }),

    async turnNear({ agent, seq, forward }) {
      for await (const step of forward ? stepsFrom(source, agent, seq + 1) : stepsBackFrom(source, agent, seq - 1)) {
        if (startsTurn(step)) return step.seq;
      }
      return null;
    },

    async story({ agent, seq, messageId, zone }) {
      const story = (await why(source, messageId)).find((each) => each.agent === agent && each.arrived.seq === seq);
      if (!story) throw new Refused('The journal has no story for this message. Its steps may have expired.');
      return describeMessageWith(timeIn(zone), { ...story, agent: await labels.of(agent) });
    },

    async drafts(query) {
      return (await labels.add((await source.drafts?.(query)) ?? [])).map((draft) => ({
        ...draft,
        where: draft.place && describeConversation(draft.place),
        because: DRAFTED_BECAUSE[draft.reason],
        commands: draftCommands(draft),
      }));
    },

    async draftStep({ id }) {
      if (!source.draft) throw new Refused('A log has no list of drafts.');
      return stepOfDraft(source, await source.draft(id));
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
