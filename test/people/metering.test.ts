import { startAsShipped } from '../start.ts';

test("a server's own requests count towards the agent's tokens, and are refused at the cap", async () => {
  const t = await startAsShipped({
    room: { manifest: { inferenceRequest: true, featureSets: { digest: { uses: ['inferenceRequest'] } } } },
    server: { allow: ['inferenceRequest'] },
    agent: { limits: { tokensPerDay: 1 } },
  });
  t.model.otherwise = 'A digest.';
  const ask = () =>
    t.room.request('inference/request', { featureSet: 'digest', messages: [{ role: 'user', content: 'Sum it up.' }] });
  const { result } = await ask();
  expect((await t.host.status()).agents[0].usage).toMatchObject(result.usage);
  expect((await ask()).error.message).toContain('tokensPerDay');
  expect(t.model.requests).toHaveLength(1);
});
