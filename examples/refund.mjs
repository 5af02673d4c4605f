// A support agent asks a billing agent, whose refund a person approves after a restart. Run: node refund.mjs
import { createHost, tool } from 'sayso';
import { call, Room, ScriptedModel } from 'sayso/testing';
import { z } from 'zod';

const refund = tool({
  name: 'refund',
  description: 'Refunds an order.',
  input: z.object({ order: z.string(), euros: z.number() }),
  run: ({ order, euros }) => `Refunded ${euros} euros for order ${order}.`,
});

// Stand-ins for real models and a real chat.
const support = new ScriptedModel().script(
  call('agent_ask', { agent: 'billing', message: 'Order 41 came broken. Can we refund it?' }),
  'I am asking billing.',
  'Your 20 euros are on their way back.',
);
const billing = new ScriptedModel().script(
  call('refund', { order: '41', euros: 20 }),
  call('skip_reply'),
  'It is refunded.',
);
const room = new Room({ idPrefix: `${Date.now()}-` });

async function start() {
  const host = createHost({
    store: './data/refund',
    mcpServers: { chat: { connect: room.connect } },
    agents: {
      support: { model: support, servers: ['chat'], peers: ['billing'] },
      billing: {
        model: billing,
        servers: [],
        tools: [refund],
        toolRules: [{ tools: ['refund'], approvers: ['chat/tam'] }],
      },
    },
  });
  host.traces$.subscribe((trace) => {
    if (trace.type === 'approval:requested') console.log(`billing wants ${JSON.stringify(trace.approval.input)}`);
    if (trace.type === 'approval:ended') console.log(`${trace.approval.answeredBy} approved it`);
  });
  await host.start();
  return host;
}

/** Resolves when that many turns have ended. */
const turns = (host, count) =>
  new Promise((resolve) => host.traces$.subscribe(({ type }) => type === 'turn:ended' && --count === 0 && resolve()));

const first = await start();
await Promise.all([turns(first, 2), room.mention('general', 'My order 41 came broken.')]);
await room.until(() => room.posts.length === 2);
await first.stop();

const second = await start();
const [{ id }] = await second.approvals();
await room.say('general', `approve ${id}`, { author: { id: 'tam', name: 'Tam' } });
await room.until(() => room.posts.length === 3);
console.log(room.lines[2]);
await second.stop();
