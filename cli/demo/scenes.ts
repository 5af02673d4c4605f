import type { Room } from '../../testing/room.ts';
import { call, ScriptedModel, type Reply, type Round } from '../../testing/scripted-model.ts';

interface Scene {
  title: string;
  /** What the people in the room do. */
  open(room: Room): Promise<unknown>;
  /** What the scripted model answers. Where that goes is the host's own decision. */
  rounds: Round[];
}

export const SCENES: Scene[] = [
  {
    title: 'A question in a thread',
    open: (room) => room.mention('general', '@ada, do we deploy on Fridays?', { thread: 'deploys' }),
    rounds: ['Only before noon, so that someone is around if it breaks.'],
  },
  {
    title: 'A message that needs no answer',
    open: (room) => room.mention('ops', '@ada FYI, I restarted the cache. No need to reply.', { author: 'Tomas' }),
    rounds: [['That is the third restart this week. I will keep an eye on it.', call('skip_reply')]],
  },
  {
    title: 'Two people ask at once, in different places',
    open: (room) =>
      room.batch(
        room.message('general', '@ada, may I merge my docs fix?', { addressed: true }),
        room.message('ops', '@ada, may I drop the orders table?', { addressed: true, author: 'Tomas' }),
      ),
    rounds: [
      'Yes, go ahead.',
      [
        call('channel_publish', { channelId: 'general', content: 'Yes, merge it.' }),
        call('channel_publish', { channelId: 'ops', content: 'No! That table is in use.' }),
      ],
      [],
    ],
  },
];

export const HINT = 'Say "thanks" to see a round kept private, or "tell ops …" to see a draft.';

const FOLLOW_UP = 'The host says that you are still waiting. My last words were kept as a draft.';

/** The line that heads a message in a request. People's own lines are quoted there, so none can pass for one. */
const ADDRESSED = /^\[message\] .* · id (\S+) · .*addressed to you$/gm;

/** Plays its part in the scenes, and then answers the newest message that a request addresses to it. */
export function demoModel(room: Room): ScriptedModel {
  const model = new ScriptedModel().script(...SCENES.flatMap(({ rounds }) => rounds));
  let answered: string | undefined;
  model.otherwise = ({ tail }): Reply => {
    const id = [...tail.matchAll(ADDRESSED)].at(-1)?.[1];
    const heard = room.transcript.findLast(({ messageId }) => messageId === id);
    if (!heard || heard.messageId === answered) return tail.includes('[waiting]') ? FOLLOW_UP : [];
    answered = heard.messageId;
    return improvise(heard.text);
  };
  return model;
}

function improvise(text: string): Reply {
  const [, channelId, content] = /\btell #?([\w-]+):? (.+)/i.exec(text) ?? [];
  if (content) return ['I will pass that on.', call('channel_publish', { channelId, content })];
  if (/\bthank(s| you)\b/i.test(text)) return ['There is nothing to add to that.', call('skip_reply')];
  return `You said "${text}". I am a script; the host chose where this goes.`;
}
