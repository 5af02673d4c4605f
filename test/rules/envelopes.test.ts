import fc from 'fast-check';
import { splitEnvelopes } from '../../machines/rules/envelopes.ts';
import { call, cutOff, during, MODES, open, read, send, skip, stage } from '../speech/stage.ts';

/** Each piece as `[target, body]`, with `!` after a target that asks for another turn. */
const split = (text, mode) =>
  splitEnvelopes(text, mode).map(({ target, again, body }) => [again ? `${target} !` : target, body]);

const NO_PROSE = [null, ''];

describe.each([
  ['hybrid', '>>>'],
  ['explicit', '>>'],
])('in %s mode', (mode, to) => {
  test.each([
    ['text with no marker', 'One\ntwo', [[null, 'One\ntwo']]],
    ['nothing', '', [NO_PROSE]],
    ['a marker in the middle of a line', 'Say @@a this', [[null, `Say ${to}a this`]]],
    [
      'two envelopes',
      'Hi\n@@a One\nmore\n@@b Two',
      [
        [null, 'Hi\n'],
        ['a', 'One\nmore\n'],
        ['b', 'Two'],
      ],
    ],
    ['an indented marker', ' \t @@a \t One', [NO_PROSE, ['a', 'One']]],
    ['a body on the next line', '@@a\r\nOne', [NO_PROSE, ['a', '\r\nOne']]],
    ['a target with punctuation', '@@chat/a:b~1.2, One', [NO_PROSE, ['chat/a:b~1.2,', 'One']]],
    ['an empty body', '@@a', [NO_PROSE, ['a', '']]],
    ['no target', '@@\nOne', [NO_PROSE, ['', '\nOne']]],
    ['a lone !', '@@a \t !  One', [NO_PROSE, ['a !', 'One']]],
    ['a lone ! at the end', '@@a !', [NO_PROSE, ['a !', '']]],
    ['a lone ! at the end of its line', '@@a !\nOne', [NO_PROSE, ['a !', '\nOne']]],
    ['a ! that begins a word', '@@a !one', [NO_PROSE, ['a', '!one']]],
    ['a ! that touches the target', '@@a! One', [NO_PROSE, ['a!', 'One']]],
    ['a ! on the next line', '@@a\n! One', [NO_PROSE, ['a', '\n! One']]],
  ])('%s is split as it should be', (_, text, pieces) => {
    expect(split(text.replaceAll('@@', to), mode)).toEqual(pieces);
  });

  const targets = (text) => splitEnvelopes(text.replaceAll('@@', to), mode).flatMap(({ target }) => target ?? []);

  test.each([
    ['backticks', '```\n@@in\n```\n@@out'],
    ['tildes', '~~~\n@@in\n~~~\n@@out'],
    ['a language', '```py\n@@in\n```\n@@out'],
    ['backticks after its tildes', '~~~ `a`\n@@in\n~~~\n@@out'],
    ['indentation and CRLF', '  \t```\r\n@@in\r\n  ``` \r\n@@out'],
    ['a longer closer', '```\n@@in\n`````\n@@out'],
    ['a shorter fence inside', '````\n```\n@@in\n```\n@@in\n````\n@@out'],
    ['a shorter fence after it', '````\n@@in\n````\n@@out\n```'],
    ['the other kind inside', '```\n~~~\n@@in\n```\n@@out\n~~~'],
    ['an opener inside', '```\n```py\n@@in\n```\n@@out'],
    ['another after it', '```\n@@in\n```\n@@out\n```\n@@in\n```'],
    ['an unclosed one before it', '~~~\n```\n@@in\n```\n@@out'],
    ["its start in an envelope's own line", '@@out ```\n@@in\n```'],
  ])('a fence with %s hides a marker until it closes', (_, text) => {
    expect(targets(text)).toEqual(['out']);
  });

  test.each([
    ['never closes', '```\n@@out'],
    ['is closed by a shorter one', '````\n@@out\n```'],
    ['is closed by the other kind', '```\n@@out\n~~~'],
    ['is closed by an opener', '```\n@@out\n```py'],
    ['is two backticks', '``\n@@out\n``'],
    ['is two tildes', '~~\n@@out\n~~'],
    ['is inline code', '```a```\n@@out\n```'],
    ['starts in the middle of a line', 'See ```\n@@out\n```'],
  ])('a fence that %s hides nothing', (_, text) => {
    expect(targets(text)).toEqual(['out']);
  });

  const token = fc.constantFrom('>', '>>', '>>>', '\n', '\n', '\r\n', ' ', '\t', '!', '```', '~~~', '#a', 'skip_reply');
  const segments = fc
    .array(fc.oneof({ arbitrary: token, weight: 6 }, fc.string({ unit: 'binary', maxLength: 2 })), { size: 'medium' })
    .map((tokens) => tokens.join(''));

  test('a split loses no character and invents none, and its heads hold no word but the target', () => {
    fc.assert(
      fc.property(segments, (text) => {
        const [first, ...envelopes] = splitEnvelopes(text, mode);
        expect(first.body + envelopes.map(({ head, body }) => head + body).join('')).toBe(text);
        expect(first).toMatchObject({ target: null, head: '', again: false });
        for (const { head, target, again } of envelopes)
          expect(head.replace(/[ \t]/g, '')).toBe(to + target + (again ? '!' : ''));
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('with no fence, the envelopes are just the lines that start with the marker', () => {
    fc.assert(
      fc.property(segments, (fenced) => {
        const text = fenced.replace(/[`~]/g, '');
        const marked = text.split('\n').filter((line) => line.replace(/^[ \t]+/, '').startsWith(to));
        expect(splitEnvelopes(text, mode)).toHaveLength(marked.length + 1);
      }),
      { seed: 2, numRuns: 500 },
    );
  });
});

test('only >>> may stand apart from its target, and each mode has only its own marker', () => {
  expect(split('>>> \t a One', 'hybrid')).toEqual([NO_PROSE, ['a', 'One']]);
  expect(split('>> a One', 'explicit')).toEqual([NO_PROSE, ['', 'a One']]);
  expect(split('>>a One', 'hybrid')).toEqual([[null, '>>a One']]);
  expect(split('>a One', 'explicit')).toEqual([[null, '>a One']]);
});

test.each(MODES)(
  'in %s mode every segment ends in exactly one fate, and the room and the drafts agree',
  async (proseRouting) => {
    const to = proseRouting === 'explicit' ? '>>' : '>>>';
    const prose = fc.record({
      head: fc.constantFrom('', '', `${to}#ops `, `${to}#general~t1 `, `${to}#gone `, `${to}skip_reply `),
      next: fc.constantFrom(read, read, read, send, skip, call('think'), open('attic')),
    });
    const round = fc.record({
      runs: fc.array(prose, { minLength: 1, maxLength: 3 }),
      trouble: fc.constantFrom(null, null, 'mention', 'broken stream', 'refuse', 'error'),
    });
    const wakes = fc.constantFrom(['general'], ['general'], ['general', 'dm'], ['legacy']);

    const plays = async (rounds, places) => {
      const t = await stage({ proseRouting, sameRoundThinkTextPolicy: 'private' });
      const finished = [];
      let serial = 0;
      const scripted =
        ({ runs, trouble }) =>
        (request) => {
          const words = runs.map(() => `word-${++serial}.`);
          const blocks = runs.flatMap(({ head, next }, index) => [head + words[index], next]);
          if (trouble === 'broken stream') return cutOff(...blocks);
          finished.push(...words);
          if (trouble === 'refuse' || trouble === 'error') t.room.failNextPublish(trouble);
          return trouble === 'mention' ? during(() => t.room.mention('dm'), ...blocks)(request) : blocks;
        };
      await t.begin(rounds.map(scripted), t.mentions(...places));
      await t.settle(1000);

      const wordsIn = (texts) => texts.flatMap((text) => text.match(/word-\d+\./g) ?? []).sort();
      const texts = Object.assign({}, ...t.steps.map(({ words }) => words));
      const fates = t.steps.flatMap(({ effects }) => effects).filter(({ type }) => type === 'fate');
      const fated = (...kinds) =>
        wordsIn(fates.flatMap(({ segment, fate }) => (kinds.includes(fate.kind) ? texts[segment] : [])));
      expect(fated('post', 'draft', 'private')).toEqual(finished.sort());
      expect(wordsIn([...t.room.lines, ...(await t.drafts())])).toEqual(fated('post', 'draft'));
      expect(wordsIn(t.chunks())).toEqual(wordsIn(t.room.lines.filter((line) => !line.startsWith('general/t1'))));
    };
    await fc.assert(fc.asyncProperty(fc.array(round, { minLength: 1, maxLength: 4 }), wakes, plays), {
      seed: 3,
      numRuns: 25,
    });
  },
);
