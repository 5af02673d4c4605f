import { z } from 'zod';
import { tool } from '../../index.ts';
import { call } from '../../testing/index.ts';
import { startAsShipped } from '../start.ts';

export const DELAYED = 'Sorry, I cannot answer just now. I have your message, and will answer as soon as I can.';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A host with the product's defaults, whose `say` and `mention` wait until it is idle again. */
export async function start(options = {}) {
  const t = await startAsShipped(options);
  // An empty response would earn a follow-up and an apology.
  t.model.otherwise = call('skip_reply');
  const settled =
    (act) =>
    async (...args) => {
      const answer = await act.apply(t.room, args);
      await t.idle();
      return answer;
    };
  return Object.assign(t, {
    say: settled(t.room.say),
    mention: settled(t.room.mention),
    push: settled(t.room.push),
    pass: settled((ms) => t.clock.advance(ms)),
    /** The lines that others wrote, in the newest request. */
    heard: () => t.model.requests.at(-1)?.text.match(/(?<=^> ).*/gm) ?? [],
    /** The keys of the store's rows in these tables. */
    rows: async (...tables) => (await t.db.keys().all()).filter((key) => tables.includes(key.split('\x1f')[0])),
  });
}

export const startPaired = ({ server = {}, ...options } = {}) =>
  start({ server: { access: 'paired', ...server }, ...options });

/** A tool that records the context of each call. */
export function spy(name = 'deploy') {
  const calls = [];
  const run = (_, { people, callId }) => (calls.push({ people, callId }), 'Done.');
  return {
    calls,
    people: () => calls.map(({ people }) => people),
    tool: tool({ name, description: name, input: z.object({}), run }),
  };
}
