import { filter } from 'rxjs';
import { call, refusal } from '../../testing/index.ts';
import { start } from '../start.ts';

test("an orchestrator can follow a turn by the domain's own events, each once and after its commit", async () => {
  const t = await start({ agent: { forks: false, codeExecution: true } });
  const followed = [];
  const types = ['tool-calls', 'script-settled', 'publish-confirmed', 'complete'];
  t.host.transitions$.pipe(filter(({ type }) => types.includes(type))).subscribe((each) => followed.push(each));
  t.model.script(call('code_execution', { code: 'print(1)' }), 'One.');
  await t.room.mention('general');
  await t.until(() => t.traced('agent:idle')[0]);
  await t.idle();
  expect(followed).toMatchObject([
    {
      type: 'tool-calls',
      chart: 'turn',
      from: { phase: 'inferring' },
      to: { phase: 'runningTools' },
      agentName: 'ada',
    },
    { type: 'script-settled', chart: 'call' },
    { type: 'complete', chart: 'outgoingStream', from: 'open', to: 'draining' },
    { type: 'publish-confirmed', chart: 'delivery', from: 'attempting', to: 'settled', event: { messageId: 'p1' } },
  ]);
  expect(t.steps.find(({ seq }) => seq === followed[0].seq).event.type).toBe('tool-calls');
});

test("a marker stands between a refused response's tokens and its retry's", async () => {
  const t = await start({ agent: { retry: { refusals: 1 } } });
  t.model.script(refusal('Void'), 'Good');
  await t.room.mention('general');
  await t.idle();
  const told = t.traces.filter(({ type }) => /tokens|discarded/.test(type));
  expect(told.map(({ type, text }) => text ?? type)).toEqual(['Void', 'inference:discarded', 'Good']);
  expect(new Set(told.map(({ inferenceId }) => inferenceId)).size).toBe(1);
});

test('after the journal has expired, unstick still tells the model what it had sent', async () => {
  const t = await start({ retentionDays: 1, agent: { forks: false } });
  t.model.script(['Looking.', call('think')], []);
  await t.room.mention('general');
  await t.clock.advance(2 * 86_400_000);
  expect(await t.host.spans()).toEqual([]);
  await t.host.unstick('ada');
  expect((await t.model.requested(3)).text).toMatch(/you had already sent: "Looking\." to #general/);
});
