import { createTestHost } from '../../testing/index.ts';
test('history goes back past a summary', async () => {
  const t = await createTestHost({
    agent: { forks: false, contextBudgetTokens: 4000, compact: () => Promise.resolve('Earlier talk.') },
  });
  const texts = Array.from({ length: 12 }, (_, n) => `Question ${n} ${'word '.repeat(400)}`);
  for (const text of texts) {
    t.model.script('Yes.');
    await t.host.ask('ada', text);
  }
  const entries = (await t.host.history('ada')).reverse();
  expect(t.traced('context:compacted')).not.toEqual([]);
  expect(entries.flatMap(({ messages = [] }) => messages.map(({ content }) => content[0].text))).toEqual(texts);
  await t.stop();
});
