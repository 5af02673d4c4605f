import { z } from 'zod';
import { tool } from '../../index.ts';
import { call, type TestHostOptions } from '../../testing/index.ts';
import { start as startHost } from '../start.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

export { GENERAL, OPS } from '../start.ts';

export const read = call('chat--read');
export const skip = call('skip_reply');
export const send = (content, channelId = 'ops') => call('chat--send_message', { channelId, content });

/** A test host that is stopped, and has its journal replayed, when the test ends. Its room has a `read` tool. */
export async function start(options: TestHostOptions = {}) {
  const t = await startHost({ room: { tools: { read: () => 'the page' } }, ...options });
  return Object.assign(t, {
    /** Someone addresses the agent, and the model answers with these rounds. */
    async play(channel, ...rounds) {
      t.model.script(...rounds);
      await t.room.mention(channel);
      await t.idle();
    },
    /** Lets the time pass, and the turns that it starts finish. */
    async wait(ms) {
      await t.clock.advance(ms);
      await t.idle();
    },
    /** The open drafts, oldest first. */
    drafts: async () => (await t.host.drafts()).reverse().map(({ reason, text }) => `${reason}: ${text}`),
    status: async (name = 'ada') => (await t.host.status()).agents.find((agent) => agent.name === name),
    inMemory: async () => (await t.host.status()).agents.map(({ name }) => name),
    endings: () => t.traced('turn:ended').map(({ ending }) => ending),
    causes: () => t.traced('turn:started').map(({ causes }) => causes.join('+')),
    /** What became of each stream, as `started 1`, `failed 1`, `started 2`. */
    streams: () =>
      t.traces.flatMap((trace) => {
        const [, what] = /^inference:(started|completed|failed|aborted)$/.exec(trace.type) ?? [];
        return what ? [`${what} ${trace.inferenceId.split('.').at(-1)}`] : [];
      }),
  });
}

function deferred() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return { promise, resolve };
}

/** An in-process tool that returns only when the test says so. `reached` resolves to its context. */
export function slowTool(name = 'slow', more = {}) {
  const [reached, released] = [deferred(), deferred()];
  const run = (_, context) => (reached.resolve(context), released.promise);
  return {
    tool: tool({ name, description: 'Takes its time.', input: z.object({}), run, ...more }),
    call: call(name),
    reached: reached.promise,
    release: (result = 'done') => released.resolve(result),
  };
}
