import { TurnHeld } from '../../index.ts';
import { call, httpError, refusal, stalled } from '../../testing/index.ts';
import { HOUR, MINUTE, read, send, start } from './kit.ts';

describe('send and ask', () => {
  test('send is answered in traces, on its surface, and nothing is published', async () => {
    const t = await start();
    t.model.script('Hello.');
    await t.host.send('ada', 'Hi', { surface: 'desk' });
    await t.idle();
    expect(t.traced('surface:reply')).toMatchObject([{ agentName: 'ada', surface: 'desk', text: 'Hello.' }]);
    expect(t.room.lines).toEqual([]);
  });

  test.each(['locus', 'hybrid', 'explicit', 'disabled'])('ask gives all the prose in %s mode', async (proseRouting) => {
    const t = await start({ agent: { proseRouting } });
    t.model.script(['Sending.', send('Sent.')], 'Done.');
    expect(await t.host.ask('ada', 'Tell ops.')).toBe('Sending.\n\nDone.');
    expect(t.room.lines).toEqual(['ops: Sent.']);
  });

  test('ask gives nothing of a private round', async () => {
    const t = await start();
    t.model.script(['SECRET', call('skip_reply')]);
    expect(await t.host.ask('ada', 'Hi')).toBe('');
  });

  test('an ask whose turn is held rejects, and names the draft that has its answer', async () => {
    const t = await start();
    t.model.script(async () => (await t.room.mention('general'), ['Let me look.', read]), 'Sunny.', []);
    const failure = await t.host.ask('ada', 'Weather?').catch((error) => error);
    const [draft] = await t.host.drafts();
    expect(draft).toMatchObject({ text: 'Sunny.', reason: 'ambiguous' });
    expect(failure).toBeInstanceOf(TurnHeld);
    expect(failure).toMatchObject({ said: 'Let me look.', draftIds: [draft.id] });
  });

  test('it resolves if the agent has placed its drafts by the end of the turn', async () => {
    const t = await start();
    const resend = async () =>
      call('drafts', { action: 'resend', draftIds: [(await t.host.drafts())[0].id], destination: '#general' });
    t.model.script(async () => (await t.room.mention('general'), ['Sunny.', read]), ['Hello.', read], resend, []);
    expect(await t.host.ask('ada', 'Weather?')).toBe('Sunny.');
    expect(t.room.lines).toEqual(['general: Hello.']);
  });

  test('each ask gets the answer of the turn that read it', async () => {
    const t = await start();
    t.model.script('First.', 'Second.');
    expect(await Promise.all([t.host.ask('ada', 'One'), t.host.ask('ada', 'Two')])).toEqual(['First.', 'Second.']);
  });

  test('with forks each surface has its own history', async () => {
    const t = await start({ agent: { forks: true } });
    t.model.otherwise = ({ text }) => text.match(/ONE|TWO|THREE/g).join();
    const ask = (text, surface) => t.host.ask('ada', text, { surface });
    expect([await ask('ONE', 'a'), await ask('TWO', 'b'), await ask('THREE', 'a')]).toEqual([
      'ONE',
      'TWO',
      'ONE,ONE,THREE',
    ]);
  });

  test('ask waits out a pause of any length', async () => {
    const t = await start();
    t.model.script('Here.');
    await t.host.pause('ada');
    const answer = t.host.ask('ada', 'Hi');
    await t.wait(HOUR);
    await t.host.resume('ada');
    expect(await answer).toBe('Here.');
  });

  test('a stop rejects an ask, whose turn goes on at the next start', async () => {
    const t = await start();
    t.model.script(stalled(), 'Late.');
    const answer = t.host.ask('ada', 'Hi').catch(String);
    await t.model.requested();
    await t.restart();
    await t.idle();
    expect(await answer).toBe('Error: The host stopped before the agent had answered.');
    expect(t.traced('surface:reply')).toMatchObject([{ surface: 'api', text: 'Late.' }]);
  });
});

describe.each(['ask', 'run'])('%s rejects', (method) => {
  test.each([
    [httpError(401, { message: 'Bad key.' }), 'The turn failed: HTTP 401: Bad key.'],
    [refusal(), "The model's provider refused the request."],
  ])('when the turn does not finish: %#', async (round, message) => {
    const t = await start();
    t.model.otherwise = round;
    await expect(t.host[method]('ada', 'Hi')).rejects.toThrow(message);
  });

  test('a blank text and an unknown agent, and leaves nothing behind', async () => {
    const t = await start();
    await expect(t.host[method]('ada', ' \n')).rejects.toThrow('The text must not be blank.');
    await expect(t.host[method]('eve', 'Hi')).rejects.toThrow('No agent "eve". Known: ada.');
    expect([await t.inMemory(), t.steps]).toEqual([['ada'], []]);
  });
});

describe('an ephemeral run', () => {
  test('has the settings and tools but not the history, returns its prose, and leaves memory', async () => {
    const t = await start({ agent: { system: 'You are Ada.', proseRouting: 'hybrid' } });
    await t.play('general', 'Marzipan.');
    t.model.script(['Looking.', read], '>>>#ops Found it.');
    expect(await t.host.run('ada', 'ERRAND')).toBe('Looking.\n\n>>>#ops Found it.');
    expect(t.model.requests[1].system).toMatch(/^You are Ada\./);
    expect(t.model.requests[1].text).not.toContain('Marzipan');
    expect([t.room.lines, await t.inMemory()]).toEqual([['general: Marzipan.'], ['ada']]);
    await t.play('general');
    expect(t.model.requests[3].text).not.toContain('ERRAND');
  });

  test('gets no route from channel_open, and publishes only to a place that it names', async () => {
    const t = await start();
    const publish = (input) => call('channel_publish', input);
    t.model.script(
      call('channel_open', { channelId: 'ops' }),
      publish({ content: 'Where?' }),
      publish({ content: 'There.', channelId: 'ops' }),
      'Done.',
    );
    expect(await t.host.run('ada', 'Go')).toBe('Done.');
    expect(t.room.lines).toEqual(['ops: There.']);
  });

  test.each([
    ['a self-wake', call('skip_reply', { wake_in_seconds: 1 })],
    ['a re-arm', httpError(500)],
  ])('is never woken again, by %s or a restart', async (_, round) => {
    const t = await start({ agent: { retry: { attempts: 0 } } });
    t.model.script(round);
    await t.host.run('ada', 'Go').catch(() => {});
    await t.wait(HOUR);
    await t.restart();
    await t.wait(HOUR);
    expect([t.model.requests.length, await t.inMemory()]).toEqual([1, ['ada']]);
  });

  test('does not keep a channel open once it is over', async () => {
    const t = await start();
    t.model.script(call('channel_open', { channelId: 'ops' }), 'Done.');
    await t.host.run('ada', 'Go');
    await t.play('general', call('channel_close', { channelId: 'ops' }));
    expect(t.model.requests.at(-1).results[0].text).toBe('#ops (chat / ops) is closed.');
  });

  test("ends with its signal's reason", async () => {
    const t = await start();
    const controller = new AbortController();
    t.model.script(stalled());
    const answer = t.host.run('ada', 'Go', { signal: controller.signal });
    await t.model.requested();
    controller.abort(new Error('Enough.'));
    await expect(answer).rejects.toThrow('Enough.');
    await expect(t.host.run('ada', 'Go', { signal: controller.signal })).rejects.toThrow('Enough.');
    expect([t.endings(), await t.inMemory()]).toEqual([['aborted'], ['ada']]);
  });

  test('ends 15 minutes after its last activity', async () => {
    const t = await start();
    t.model.script(httpError(429, { retryAfter: 600 }), httpError(429, { retryAfter: 3600 }));
    const answer = t.host.run('ada', 'Go').catch(String);
    await t.clock.advance(25 * MINUTE - 1);
    expect(t.endings()).toEqual([]);
    await t.wait(1);
    expect([await answer, await t.inMemory()]).toEqual(['Error: The turn was aborted.', ['ada']]);
  });

  test.each(['restart', 'crash'])('is not taken up after a %s', async (how) => {
    const t = await start();
    t.model.script(stalled());
    const answer = t.host.run('ada', 'Go').catch(() => 'rejected');
    await t.model.requested();
    await t[how]();
    await t.restart();
    await t.wait(HOUR);
    expect([await answer, t.model.requests.length, await t.inMemory()]).toEqual(['rejected', 1, ['ada']]);
  });
});
