import { call, httpError, refusal, stalled } from '../../testing/index.ts';
import { GENERAL, HOUR, MINUTE, read, send, start } from './kit.ts';

const NO_REWIND = { autoRewind: false };

const tokens = (t) => t.traced('inference:tokens').map(({ text }) => text);

async function converse(t, ...words) {
  for (const word of words) {
    t.model.script(`Heard ${word.toLowerCase()}.`);
    await t.room.mention('general', word);
    await t.idle();
  }
}

describe('a refusal', () => {
  test('ends the turn with nothing posted, drafted or run, and passes its conversation on', async () => {
    const t = await start({ agent: NO_REWIND });
    await t.play('general', refusal('Well,', read));
    await t.wait(HOUR);
    expect([t.endings(), t.room.lines, t.room.calls, await t.drafts()]).toEqual([['refused'], [], [], []]);
    await t.play('ops', 'For whom?');
    expect(t.model.requests[1].tail).toContain("[inference-failed] The model's provider refused your last response");
    expect(await t.drafts()).toEqual(['ambiguous: For whom?']);
  });

  test('is repeated as it was, in the same stream, as often as the setting says for each round', async () => {
    const t = await start({ agent: { ...NO_REWIND, retry: { refusals: 2 } } });
    await t.play('general', refusal(), refusal(), read, refusal(), refusal(), refusal(), 'Unreached.');
    expect(t.model.requests).toHaveLength(6);
    expect(t.model.requests[2].prompt).toEqual(t.model.requests[0].prompt);
    expect(t.streams()).toEqual(['started 1', 'failed 1']);
  });
});

describe('the tool result guard', () => {
  const agent = { ...NO_REWIND, toolResultGuard: true };

  test('withdraws only the newest results, for good, and runs no tool again', async () => {
    const t = await start({ agent });
    await t.play('general', call('think'), ['Looking.', read], refusal('Leaked'), 'Sorry.');
    expect(t.streams()).toEqual(['started 1', 'failed 1', 'started 2', 'completed 2']);
    expect(t.room.calls).toHaveLength(1);
    expect(t.room.lines).toEqual(['general: Looking.', 'general: Sorry.']);
    await t.play('general');
    expect(t.model.requests[4].text).toMatch(/Noted\.[^]*\(not shown: .* The tool did run\.\)/);
    expect(t.model.requests[4].text).not.toContain('the page');
  });

  test('holds back the tokens that follow results until the response is accepted', async () => {
    const t = await start({ agent });
    await t.play('general', read, ['Accepted.', read], refusal('Leaked'), 'Sorry.');
    expect(tokens(t)).toEqual(['Accepted.', 'Sorry.']);
  });

  test('retries once', async () => {
    const t = await start({ agent });
    await t.play('general', read, refusal(), refusal(), 'Unreached.');
    expect([t.endings(), t.model.remaining]).toEqual([['refused'], 1]);
  });

  test('does nothing where there are no results', async () => {
    const t = await start({ agent });
    await t.play('general', refusal('Live'), 'Unreached.');
    expect([t.endings(), tokens(t)]).toEqual([['refused'], ['Live']]);
  });

  test('is off by default', async () => {
    const t = await start({ agent: NO_REWIND });
    await t.play('general', read, refusal('Live'), 'Unreached.');
    expect([t.endings(), tokens(t)]).toEqual([['refused'], ['Live']]);
  });

  test('also covers results that a failed turn left unanswered', async () => {
    const t = await start({ agent: { ...agent, retry: { attempts: 0 } } });
    await t.play('general', read, httpError(500), refusal('Leaked'), 'Sorry.');
    await t.wait(2 * MINUTE);
    expect([t.room.lines, tokens(t)]).toEqual([['general: Sorry.'], ['Sorry.']]);
  });
});

describe('rewinding', () => {
  test('by default a refusal hides the newest exchange, and says what was sent during it', async () => {
    const t = await start();
    await t.play('general', ['Looking.', read], refusal(), 'Cannot say.');
    const { text } = t.model.requests[2];
    expect(text).toContain('Are you there?');
    expect(text).not.toContain('the page');
    expect(text).toContain(`During it you had already sent: "Looking." to ${GENERAL}. Do not send that again.`);
    expect(t.room.lines).toEqual(['general: Looking.', 'general: Cannot say.']);
  });

  test('it names a send, and keeps the silence and the drafts', async () => {
    const t = await start({ agent: { autoRewind: true } });
    await t.play('general', ['Sending.', send('Deployed.')], refusal(), 'I sent it.');
    expect(t.model.requests[2].text).toMatch(/already sent: a call of send_message with .*Deployed\./);
    expect(await t.drafts()).toEqual(['explicit-send: Sending.', 'explicit-send: I sent it.']);
  });

  test('it does not call text sent that is known to have failed', async () => {
    const t = await start({ agent: { autoRewind: true } });
    t.room.failNextPublish('refuse');
    const refuseLater = async () => (await t.until(() => t.traced('mcpl:speech-route-failed').length), refusal());
    await t.play('general', ['Looking.', read], refuseLater);
    expect(t.model.requests[2].text).toContain('You had sent nothing during it.');
  });

  test('it hides three exchanges at most', async () => {
    const t = await start({ agent: { autoRewind: true } });
    await converse(t, 'ONE', 'TWO', 'THREE');
    t.model.otherwise = refusal();
    await t.room.mention('general', 'FOUR');
    await t.idle();
    const shown = t.model.requests.slice(3).map(({ text }) => text.match(/ONE|TWO|THREE|FOUR/g).join(' '));
    expect(shown).toEqual(['ONE TWO THREE FOUR', 'ONE TWO THREE', 'ONE TWO', 'ONE']);
    expect(t.endings().at(-1)).toBe('refused');
  });

  test('unstick hides the message that is refused, and goes on in its conversation', async () => {
    const t = await start({ agent: NO_REWIND });
    await converse(t, 'ONE');
    t.model.otherwise = ({ text }) => (text.includes('POISON') ? refusal() : 'Free again.');
    await t.room.mention('general', 'POISON', { thread: 't1' });
    await t.room.say('ops', 'Lunch?');
    await t.idle();
    await t.host.unstick('ada');
    await t.idle();
    expect(t.model.requests[2].text).toMatch(/ONE[^]*\[rewind\] .* You had sent nothing during it\./);
    expect(t.room.lines).toEqual(['general: Heard one.', 'general/t1: Free again.']);
  });

  test('unstick goes further back while the provider refuses, three exchanges in all', async () => {
    const t = await start({ agent: NO_REWIND });
    await converse(t, 'ONE', 'TWO', 'THREE', 'FOUR');
    t.model.otherwise = refusal();
    await t.host.unstick('ada');
    await t.idle();
    const shown = t.model.requests.slice(4).map(({ text }) => text.match(/ONE|TWO|THREE|FOUR/g).join(' '));
    expect(shown).toEqual(['ONE TWO THREE', 'ONE TWO', 'ONE']);
  });

  test('unstick reaches the refused message, however many ticks have been refused since', async () => {
    const t = await start({ agent: NO_REWIND });
    t.model.otherwise = ({ text }) => (text.includes('POISON') ? refusal() : 'Free again.');
    await t.room.mention('general', 'POISON');
    for (let n = 0; n < 5; n++) {
      await t.idle();
      await t.room.heartbeat({ silent: true });
    }
    await t.idle();
    await t.host.unstick('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Free again.']);
  });

  test('unstick is refused during a turn', async () => {
    const t = await start();
    t.model.script(stalled());
    await t.room.mention('general');
    await expect(t.host.unstick('ada')).rejects.toThrow('ada is in a turn. Abort it first, or wait for its end.');
  });

  test('unstick does no harm to an agent with no history', async () => {
    const t = await start();
    await t.host.unstick('ada');
    await t.idle();
    expect(t.endings()).toEqual(['finished']);
  });
});
