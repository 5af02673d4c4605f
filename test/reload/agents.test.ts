import fc from 'fast-check';
import { once } from 'node:events';
import { call, httpError, ScriptedModel } from '../../testing/index.ts';
import { MINUTE, slowTool } from '../turns/kit.ts';
import { start } from './kit.ts';

const topics = ({ requests }) => requests.map(({ system }) => /herons|otters/.exec(system)?.[0]);

describe('updateAgent', () => {
  test.each([true, false])(
    'leaves a turn its settings, and gives the very next the new ones (forks: %s)',
    async (forks) => {
      const slow = slowTool();
      const t = await start({ agent: { forks, system: 'herons', tools: [slow.tool] } });
      t.model.script(slow.call, async () => (await t.room.mention('general'), 'One.'), '>>#general Two.');
      await t.room.mention('general');
      await slow.reached;
      await t.update({ system: 'otters', tools: [], proseRouting: 'explicit' });
      slow.release();
      await t.until(() => t.room.lines.length === 2);
      expect(t.room.lines).toEqual(['general: One.', 'general: Two.']);
      expect(topics(t.model)).toEqual(['herons', 'herons', 'otters']);
      expect(t.model.requests.map(({ tools }) => tools.includes('slow'))).toEqual([true, true, false]);
      const modes = t.steps.flatMap(({ checkpoint }) => checkpoint?.settings.proseRouting ?? []);
      expect(modes).toEqual(['locus', 'explicit']);
    },
  );

  test('with posts that have outlived their turn sends each once, and the journal replays', async () => {
    const t = await start({ server: { requestTimeoutMs: 10 * MINUTE } });
    const held = t.room.holdNextPublish();
    t.model.script(['One.', call('chat--read')], 'Two.', 'Three.');
    await t.room.mention('general');
    await held.reached;
    await t.update({ maxRounds: 3 });
    await t.clock.advance(2 * MINUTE);
    expect(t.endings()).toHaveLength(1);
    await t.room.mention('general');
    await t.model.requested(3);
    expect(t.steps.findLast(({ checkpoint }) => checkpoint).checkpoint).toMatchObject({
      settings: { maxRounds: 3 },
      snapshot: { deliveries: [expect.anything()] },
    });
    held.release();
    await t.idle();
    expect(t.room.lines).toEqual(['general: One.', 'general: Two.', 'general: Three.']);
    expect(await t.drafts()).toEqual([]);
  });

  test('at any moment leaves no message unread, and posts nothing twice', async () => {
    const settings = fc.record({
      forks: fc.boolean(),
      apologies: fc.constantFrom(false, {}),
      maxRounds: fc.integer({ min: 2, max: 4 }),
    });
    const move = fc.oneof(fc.constantFrom('general', 'ops'), settings, fc.constantFrom(0, 1, 100));
    const property = fc.asyncProperty(fc.array(move, { minLength: 8, maxLength: 20 }), async (moves) => {
      const t = await start();
      const sent = [];
      t.model.otherwise = async () => {
        const answer = `Answer ${t.model.requests.length}.`;
        await new Promise((resolve) => t.clock.at(t.clock.now() + 50, resolve));
        return answer;
      };
      for (const move of moves) {
        if (typeof move === 'number') await t.clock.advance(move);
        else if (typeof move === 'object') await t.update(move);
        else await t.room.mention(move, `Question ${sent.push(move)}?`);
      }
      await t.clock.advance(10_000);
      await t.idle();
      const read = t.model.requests.map(({ text }) => text).join();
      expect(sent.filter((_, index) => !read.includes(`Question ${index + 1}?`))).toEqual([]);
      expect(new Set(t.room.lines).size).toBe(t.room.lines.length);
      expect((await t.host.status()).waiting).toEqual([]);
    });
    await fc.assert(property, { seed: 20, numRuns: 25 });
  });

  test('keeps a background script, unless codeExecution has changed', async () => {
    const interpreter = () => ({
      alive: true,
      run: ({ signal }) => once(signal, 'abort').then(() => ({ status: 'aborted', stdout: '', stderr: '' })),
      close: () => Promise.resolve(),
    });
    const t = await start({ interpreter, agent: { codeExecution: true } });
    await t.play('general', call('code_execution', { code: 'pass', background: true }), 'Started.');
    await t.update({ system: 'otters' });
    await t.play('general', call('code_execution', { action: 'list' }), 'Still.');
    expect(t.model.requests.at(-1).text).toContain('running for');
    expect(topics(t.model).at(-1)).toBe('otters');
    await t.update({ codeExecution: false });
    const told = await t.model.requested(5);
    expect(told.text).toContain('was lost when your settings changed');
    expect(told.tools).not.toContain('code_execution');
  });

  test('turning forks off and on answers everyone, and each history is still there', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script(slow.call, 'Nougat.', 'Marzipan.');
    await t.room.mention('general');
    await slow.reached;
    await t.update({ forks: false });
    await t.room.mention('ops');
    await t.until(() => t.room.lines.length === 1);
    slow.release();
    await t.idle();
    await t.update({ forks: true });
    await t.play('general', 'Fork again.');
    await t.update({ forks: false });
    await t.play('ops', 'Resident again.');
    expect(t.room.lines).toEqual([
      'ops: Nougat.',
      'general: Marzipan.',
      'general: Fork again.',
      'ops: Resident again.',
    ]);
    const recalled = t.model.requests.slice(-2).map(({ text }) => text.match(/Nougat|Marzipan/g));
    expect(recalled).toEqual([['Marzipan'], ['Nougat']]);
    expect((await t.host.status()).waiting).toEqual([]);
  });

  test('moves those who are in line for a model that is down to the new one, even out of memory', async () => {
    const t = await start({ unloadAfterMs: 1000 });
    t.model.script(httpError(429, { retryAfter: 3000 }));
    await t.room.mention('general');
    await t.until(() => t.steps.some(({ event }) => event.type === 'round-failed'));
    await t.room.mention('ops');
    await t.clock.advance(5000);
    expect(await t.inMemory()).not.toContain('ada/chat/ops');
    await t.update({ model: new ScriptedModel().script('From the other.') });
    await t.until(() => t.room.lines.length === 1);
    expect(t.room.lines).toEqual(['ops: From the other.']);
  });

  test('applies new limits to an agent that is in memory', async () => {
    const t = await start();
    await t.play('general', 'One.');
    await t.update({ limits: { tokensPerDay: 1 } });
    await t.play('general', 'Two.');
    expect(t.room.lines).toEqual(['general: One.']);
    expect(t.traced('limit:reached')).toMatchObject([{ limit: 'tokensPerDay' }]);
  });

  test('answers a caller who is waiting, and refuses a mistake or an unknown agent', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script(slow.call, 'Here.');
    const answer = t.host.ask('ada', 'Hi');
    await slow.reached;
    await t.update({ maxRounds: 5 });
    await expect(t.update({ maxRounds: 0 })).rejects.toThrow('agents.ada.maxRounds: Too small');
    await expect(t.host.updateAgent('bo', t.ada())).rejects.toThrow('No agent "bo". Known: ada.');
    slow.release();
    expect(await answer).toBe('Here.');
  });
});

describe('removeAgent', () => {
  test('lets its turn finish, and keeps its history for when it is added again', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script(slow.call, 'Marzipan.');
    await t.room.mention('general');
    await slow.reached;
    const removed = t.host.removeAgent('ada');
    await t.clock.advance(1000);
    slow.release();
    await removed;
    expect(t.room.lines).toEqual(['general: Marzipan.']);
    expect(await t.inMemory()).toEqual([]);
    await expect(t.host.ask('ada', 'Hi')).rejects.toThrow('No agent "ada"');
    await t.host.addAgent('ada', t.ada());
    await t.play('general', 'Back.');
    expect(t.model.requests.at(-1).text).toContain('Marzipan.');
  });

  test('interrupts a turn after a minute, which goes on when it is added again', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script(slow.call, 'Late.');
    await t.room.mention('general');
    const { signal } = await slow.reached;
    const removed = t.host.removeAgent('ada');
    await t.clock.advance(1000);
    await t.clock.advance(MINUTE);
    await removed;
    expect([signal.aborted, t.room.lines]).toEqual([true, []]);
    await t.host.addAgent('ada', t.ada());
    await t.until(() => t.room.lines.length > 0);
    expect(t.room.lines).toEqual(['general: Late.']);
  });

  test('does not hold up a stop', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script(slow.call);
    await t.room.mention('general');
    await slow.reached;
    const removed = t.host.removeAgent('ada').catch(({ message }) => message);
    await t.clock.advance(1000);
    await t.host.stop();
    expect(await removed).toBe('The host is stopping.');
    expect(t.clock.pending).toBe(0);
  });
});
