import { openStore } from '../../index.ts';
import { createTestHost, ScriptedModel } from '../../testing/index.ts';
import { telegramRig } from './rig.ts';

const cleanups = [];

afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});

const quoted = (text) => text.match(/(?<=^> ).*/gm) ?? [];

/** Noor's group, and a host that has not started. Its agent answers each Q1 with A1. */
export async function plant() {
  const rig = await telegramRig();
  cleanups.unshift(() => rig.close());
  const { fake } = rig;
  const model = new ScriptedModel();
  model.otherwise = ({ tail }) =>
    (
      quoted(tail)
        .join()
        .match(/\bQ\d+\b/g) ?? []
    )
      .join(' ')
      .replaceAll('Q', 'A') || [];
  const g = {
    ...rig,
    model,
    t: undefined,

    async boot() {
      g.t = await createTestHost({ model, mcpServers: { tg: rig.server }, agent: { forks: false, apologies: false } });
      cleanups.unshift(() => g.t.stop());
    },

    async start() {
      const listeners = fake.listeners;
      await (g.t ? g.t.restart() : g.boot());
      await rig.listening(listeners + 1);
      return g;
    },

    /** Waits until all that has been said is read and answered. */
    async settled() {
      await fake.drained();
      await g.t.idle();
    },

    async answers(chat = rig.group) {
      await g.settled();
      return fake.posts(chat).map(({ text }) => text);
    },

    heard: () => quoted(model.requests.at(-1)?.text ?? ''),

    /** Uses the store of a host that has stopped, as a command does. */
    async command(use) {
      await g.t.stop();
      const agents = { ada: { model, forks: false } };
      const { operator, close } = await openStore({ store: g.t.db, mcpServers: { tg: rig.server }, agents });
      return use(operator).finally(close);
    },

    problems: async () => (await g.t.host.findings()).map(({ problem }) => problem),
    strangers: async () => (await g.t.host.access()).strangers.map(({ person }) => person),
    complaint: () => g.t.until(() => g.t.traces.find(({ type }) => /diagnostic|disconnected/.test(type))),
  };
  return g;
}

export const garden = async () => (await plant()).start();
