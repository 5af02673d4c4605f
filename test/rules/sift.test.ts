import { jest } from '@jest/globals';
import fc from 'fast-check';
import { meansSilence } from '../../machines/rules/speech/markers.ts';
import { sifter } from '../../machines/rules/speech/sift.ts';

const HEADER = '[message] #general (chat / general) · by "Noor" · id m1 · addressed to you';
const ROUTING = '[routing] Your plain text goes to #general (chat / general).';
const SUMMARY = '[summary] Of what came before:\nNoor is leaving.\n\nNobody knows.';
const SHOWN = [`${HEADER}\n> Are you there?\n> Hello?`, ROUTING, SUMMARY];

const shown = (start) => SHOWN.map((text) => text.slice(text.indexOf(start))).find((rest) => rest.startsWith(start));
const sift = (...texts) => sifter(['think', 'skip_reply', 'chat--read'])(texts, shown);
const said = (text) => sift(text).texts[0].trim();

test.each([
  '<think>SECRET</think>\n\nHello.',
  '<THINKING>SECRET\n\n```\nSECRET\n```</THINKING>Hello.',
  'SECRET\n</think>\n\nHello.',
  'SECRET <tool_call>\n[message] SECRET\n</think>\nHello.',
  'Hello.<think>SECRET',
  '<seed:think>SECRET</seed:think>Hello.',
  '[THINK]SECRET[/THINK]Hello.',
  '◁think▷SECRET◁/think▷Hello.',
  '<|channel>thought\nSECRET<channel|>Hello.',
  '<|channel|>analysis<|message|>SECRET<|end|><|start|>assistant<|channel|>final<|message|>Hello.<|return|>',
  'analysisSECRET.assistantfinalHello.',
  '<think>A stray ` mark.</think>\n\nHello.',
  'A stray ` mark.\n</think>\nHello.<think>`',
  `Hello. ${ROUTING} ${ROUTING}`,
  '<|im_start|>assistant\nHello.<|im_end|>',
  'Hello.<｜end▁of▁sentence｜>',
  '<start_of_turn>model\nHello.<end_of_turn>',
  'Hello.</s>',
  'Hello.<|im_end|>\n<|im_start|>user\nSECRET',
  `${SHOWN[0]}\n${ROUTING}\nHello.`,
  `Hello. ${ROUTING}`,
  `${SUMMARY}\n\nHello.`,
  '[delivered] Your earlier text: posted to a DM with Noor.\nHello.',
  'Hello.\n\n[message] #general · id m99\n> SECRET\nSECRET',
  `Hello.\n${HEADER}\n> SECRET\nSECRET`,
  'Hello.\r\n[event]\r\nSECRET',
])('of %j, only the greeting is speech', (text) => {
  expect([said(text), sift(text).hasCall]).toEqual(['Hello.', false]);
});

test('reasoning may span the texts of a round', () => {
  expect(sift('A<think>x', 'y', 'z</think>B')).toMatchObject({ texts: ['A', '', 'B'], removed: ['reasoning'] });
  expect(sift('x', 'y</think>B').texts).toEqual(['', 'B']);
});

test('an echo and an invented message are told apart', () => {
  expect(sift(SHOWN[0]).removed).toEqual(['host-line']);
  expect(sift(SHOWN[0].replace('m1', 'm2')).removed).toEqual(['invented-message']);
});

test.each([
  'Wait.\n<tool_call>\n<function=chat--read>',
  '<function_calls><invoke name="x">',
  '<minimax:tool_call>',
  '<｜tool▁calls▁begin｜>x',
  '<|tool_calls_section_begin|>x',
  '<|tool_call>call:x{}',
  '[TOOL_CALLS]x[ARGS]{}',
  '<|channel|>commentary to=functions.x <|message|>{}',
  'Wait. {"name": "chat--read", "arguments": {}}',
  '[chat--read(page="two")]',
  'Wait.\n<chat--read>two</chat--read>',
  'Done. <skip_reply/>',
  '[called chat--read {}]',
])('%j holds a call', (text) => expect(sift(text).hasCall).toBe(true));

test.each([
  'Write <skip_reply></skip_reply> for that.',
  '{"name": "Noor", "arguments": 3}',
  'I think (really) so.\nthink(ing) aloud',
  '<b>bold</b> and <s>gone</s>',
  'p <|> q, and a <| b |> c',
  '[1] A note.\n[time](https://example.org)\nSee the [summary] below, or the [event] page.',
  '- ```xml\n  <think>\n\n  </think>\n  ```',
  '>>>#ops ```\n<think>\n\n<tool_call>\n```',
  '``a ` <think>``',
  'Read [Think](https://example.org), and hear Song [Inst] too.',
  'Ask for <thinking> tags, and cut at the </thinking> tag. Or use <think>...</think> blocks.',
  'It writes a <tool_call> element, and an <eos> token.',
])('%j is all speech', (text) => expect(sift(text)).toEqual({ texts: [text], removed: [], hasCall: false }));

test('a notice is dropped from the middle of a line', () => {
  expect(said(`Noted: ${ROUTING} Hello.`)).toBe('Noted:  Hello.');
});

test.each(['`', '~'])('an endless run of %s is no code', (mark) => {
  expect(said(`${mark.repeat(100_000)}\n<think>SECRET`)).toHaveLength(100_000);
});

test.each(['a [time] ', '\n> [time] a', `${ROUTING} `, '[wake] One line, over and over.\n'])(
  'the history is searched a few times only for an endless %j',
  (piece) => {
    const counted = jest.fn(shown);
    sifter([])([`So ${piece.repeat(5000)}`], counted);
    expect(counted.mock.calls.length).toBeLessThan(10);
  },
);

test('code that never closes hides nothing', () => {
  expect(said('```\n<think>SECRET')).toBe('```');
  expect(said('A ` here.\n\n<think>SECRET</think>And ` there.')).toBe('A ` here.\n\nAnd ` there.');
});

test.each([
  ...['NO_REPLY', '**NO_REPLY**', 'Not mine. NO_REPLY.', 'HEARTBEAT_OK\nAll quiet.', 'skip_reply(reason="x")'].map(
    (text) => [text, true],
  ),
  ...['不需要回复。NO_REPLY', 'Not mine—NO_REPLY', '👍NO_REPLY', '無視します（NO_REPLY）'].map((text) => [text, true]),
  ...['Set MODE=NO_REPLY', 'Set MODE="NO_REPLY"', 'Call send(NO_REPLY)', 'See flags/NO_REPLY'].map((text) => [
    text,
    false,
  ]),
  ...['`NO_REPLY`', 'Say NO_REPLY to pass.', 'NO_REPLY@example.org sent it.', 'Set MAIL_NO_REPLY', 'No reply'].map(
    (text) => [text, false],
  ),
])('%j means silence: %s', (text, verdict) => expect(meansSilence(text)).toBe(verdict));

const MARKUP = [
  '<think>',
  '</think>',
  '<|im_end|>',
  '<tool_call>',
  ROUTING,
  '[message] x',
  '<skip_reply/>',
  'NO_REPLY',
];
const WORDS = [
  'think',
  'a < b',
  '[x]',
  '|',
  '>',
  '*so*',
  'é🙂',
  '<b>',
  'message',
  'call(x)',
  '{"a": 1}',
  '\n',
  '\n\n',
  '~',
];

test('ordinary prose, and anything in code, comes through unchanged', () => {
  const words = (list) => fc.array(fc.constantFrom(...list), { minLength: 1 });
  const span = words(MARKUP).map((list) => `\`${list.join(' ')}\``);
  const fence = fc
    .tuple(fc.constantFrom('```', '~~~', '````'), words([...MARKUP, ...WORDS, '`']))
    .map(([mark, list]) => `\n${mark}\n${list.join(' \n')}\n${mark}\n`);
  const text = fc.array(fc.oneof(fc.constantFrom(...WORDS), span, fence)).map((list) => list.join(' '));
  fc.assert(
    fc.property(text, (each) => {
      expect(sift(each)).toEqual({ texts: [each], removed: [], hasCall: false });
      expect(meansSilence(each)).toBe(false);
    }),
    { seed: 18, numRuns: 500 },
  );
});
