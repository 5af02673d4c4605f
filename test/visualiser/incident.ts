import { call, createTestHost } from '../../testing/index.ts';

export const DRAFTED = 'The migration is in 4.2, so it is safe to roll back.';

/** Three turns: a plain reply; one that is held when someone else speaks up; and its follow-up, which stays private. */
export async function recordIncident() {
  const kit = await createTestHost({ agent: { forks: false } });
  const { room, model, clock, idle, steps } = kit;
  const after = (ms, reply) => async () => {
    await clock.advance(ms);
    return reply;
  };

  model.script(after(840, 'It finished at 09:12, and all checks pass.'));
  await room.mention('general', 'Is the deploy done?');
  await idle();
  await clock.advance(42_000);

  model.script(
    after(1210, ['Looking at the release notes now.', call('think', { content: 'Check the changelog.' })]),
    async () => {
      await room.mention('ops', 'Ada, the queue is backing up.', { author: 'Ravi' });
      return call('channel_list');
    },
    after(1480, DRAFTED),
    after(700, ['Noor can have that later.', call('skip_reply')]),
  );
  await room.mention('general', 'Can we roll back 4.3?', { thread: 'release' });
  await idle();

  const drafted = steps.find(({ effects }) => effects.some((effect) => effect.fate?.kind === 'draft')).seq;
  const starts = steps.filter(({ event }) => event.type === 'turn-start').map(({ seq }) => seq);
  return Object.assign(kit, { drafted, starts });
}

/** A journal that holds just these steps, of any agents. */
export const readerOf = (steps) => ({
  spans: async () =>
    [...new Set(steps.map(({ agent }) => agent))].map((agent) => ({
      agent,
      first: steps.find((step) => step.agent === agent).seq,
      last: steps.findLast((step) => step.agent === agent).seq,
    })),
  steps: async (agent, from, limit) => steps.filter((step) => step.agent === agent && step.seq >= from).slice(0, limit),
  mentions: async () => [],
});
