import { closeTags, isSpeech, senderOf } from '../../machines/rules/tags.ts';

test.each([
  [['chat:mention'], ['chat:mention', 'chat:addressed']],
  [['chat:reply'], ['chat:reply', 'chat:addressed']],
  [['chat:dm'], ['chat:dm', 'chat:addressed', 'chat:private']],
  [['chat:ambient', 'chat:addressed'], ['chat:addressed']],
  [
    ['chat:ambient', 'chat:mention', 'chat:mention'],
    ['chat:mention', 'chat:addressed'],
  ],
  [
    ['chat:ambient', 'zulip:wildcard-mention'],
    ['chat:ambient', 'zulip:wildcard-mention'],
  ],
  [
    ['chat:private', 'chat:broadcast'],
    ['chat:private', 'chat:broadcast'],
  ],
  [[], []],
])('%j closes to %j', (sent, closed) => {
  expect(closeTags(sent, {})).toEqual(closed);
});

test.each([
  ['isMention', []],
  ['isReplyToBot', []],
  ['isDM', ['chat:dm', 'chat:private']],
  ['isPrivate', ['chat:dm', 'chat:private']],
])('%s addresses, if true and there is no chat: tag', (flag, more) => {
  expect(closeTags([], { [flag]: true })).toEqual(['chat:addressed', ...more]);
  expect(closeTags(['my-chat:x'], { [flag]: true })).toEqual(['my-chat:x', 'chat:addressed', ...more]);
  expect(closeTags(['x:y', 'chat:ambient'], { [flag]: true })).toEqual(['x:y', 'chat:ambient']);
  for (const value of [false, 'true', 1]) expect(closeTags([], { [flag]: value })).toEqual([]);
});

test('isBot marks a bot, if true and there is no chat: tag', () => {
  expect(closeTags([], { isBot: true })).toEqual(['chat:from-bot']);
  expect(closeTags([], { isBot: 'no' })).toEqual([]);
  expect(closeTags(['chat:from-human'], { isBot: true })).toEqual(['chat:from-human']);
});

test.each(['reaction', 'reaction-remove', 'edited', 'deleted', 'system', 'from-self'])(
  'chat:%s is not speech',
  (tag) => {
    expect(isSpeech(['chat:mention', `chat:${tag}`])).toBe(false);
  },
);

test("anything else is speech, a bot's too", () => {
  expect([[], ['chat:ambient', 'chat:from-bot'], ['zulip:edited']].map(isSpeech)).toEqual([true, true, true]);
});

test.each([
  [[], 'person'],
  [['chat:from-human'], 'person'],
  [['chat:from-bot'], 'bot'],
  [['chat:from-agent'], 'bot'],
  [['chat:from-bot', 'chat:from-self'], 'self'],
])('the sender of %j is a %s', (tags, sender) => {
  expect(senderOf(tags)).toBe(sender);
});
