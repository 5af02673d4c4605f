// Compiled against the installed package. An expected error shows that a type has not decayed to `any`.
import { createHost, describeMessage, recordSpans, tool, why, type TraceOf } from 'sayso';
import { connector } from 'sayso/connector';
import { call, createTestHost, Room, ScriptedModel } from 'sayso/testing';
import { serveVisualiser } from 'sayso/visualiser';
import { z } from 'zod';

const weather = tool({
  name: 'weather',
  description: 'The weather in a city.',
  input: z.object({ city: z.string() }),
  // @ts-expect-error The input has no such key.
  run: ({ city, country }) => city.toUpperCase() + country,
});

const host = createHost({
  mcpServers: { chat: { connect: new Room().connect } },
  agents: {
    ada: { model: new ScriptedModel(), tools: [weather] },
    // @ts-expect-error There is no such mode.
    bo: { model: { provider: 'anthropic', id: 'm' }, proseRouting: 'loud' },
    // @ts-expect-error This is no model.
    cy: { model: 7 },
  },
});

host.traces$.subscribe((trace) => {
  if (trace.type === 'inference:published') trace satisfies TraceOf<'inference:published'>;
  // @ts-expect-error Not every trace has text.
  console.log(trace.text);
});
// @ts-expect-error A story's description is text.
(await why(host, 'm1')).map(describeMessage) satisfies number[];
// @ts-expect-error This is no tracer.
await recordSpans(host, {});

const { room, model } = await createTestHost({ agent: { forks: true } });
model.script(call('weather'), ({ results }) => results.map(({ text }) => text));
// @ts-expect-error There is no such fault.
room.failNextPublish('explode');

// @ts-expect-error A URL is text.
(await serveVisualiser(host, { room })).url satisfies number;

const garden = connector<number>({
  name: 'garden',
  connect: () => ({
    channels: () => [],
    // @ts-expect-error The cursor is a number.
    listen: ({ deliver }) => deliver([], 'here'),
    publish: async ({ text }) => ({ refused: text }),
  }),
});
createHost({ mcpServers: { garden: { connect: garden } } });
