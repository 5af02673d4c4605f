// Generates Python that reaches a tool in roundabout ways. In a template, `$` stands for what it is wrapped around.
import fc from 'fast-check';

const raw = String.raw;
const fill = (template: string, inner: string) => template.replaceAll('$', () => inner);
const wrap = (inner: fc.Arbitrary<string>, templates: string[]) =>
  fc.tuple(fc.constantFrom(...templates), inner).map(([template, code]) => fill(template, code));

export const PRELUDE =
  'import asyncio, sys, operator\ndef keep(x): return x\nasync def drain(g): return [x async for x in g]';

/** Expressions whose value is a tool. Plain names are the commonest, so that often only the context hides the tool. */
const tool = fc.constantFrom('skip_reply', 'chat--say', 'chat--read').chain((name) => {
  const identifier = name.replace('--', '__');
  const [first, rest] = [name[0], name.slice(1)];
  const wide = String.fromCharCode(name.charCodeAt(0) + 0xfee0);
  const split = `'${identifier.slice(0, 2)}' + '${identifier.slice(2)}'`;
  return fc.oneof(
    { weight: 3, arbitrary: fc.constant(identifier) },
    fc.constantFrom(
      wide + identifier.slice(1),
      identifier.replace('_', '＿'),
      `tools['${name}']`,
      `ｔools['''${first}''' r'${rest}']`,
      `tools[f'${name}']`,
      `tools[f'{chr(${name.charCodeAt(0)})}${rest}']`,
      `tools['\\x${name.charCodeAt(0).toString(16)}${rest}']`,
      `tools['\\${name.charCodeAt(0).toString(8)}${rest}']`,
      `tools['\\N{LATIN SMALL LETTER ${first.toUpperCase()}}${rest}']`,
      `tools['${first}\\\n${rest}']`,
      `tools['${first}' + '${rest}']`,
      `tools.get('${name.toUpperCase()}'.lower())`,
    ),
    fc.constantFrom(
      `eval(${split})`,
      `ｇlobals()[${split}]`,
      `keep.__globals__[${split}]`,
      `sys._getframe().f_globals[${split}]`,
      `print.__self__.eval(${split})`,
      `operator.attrgetter('__globals__')(keep)[${split}]`,
      `operator.attrgetter(${split})(sys.modules[__name__])`,
    ),
  );
});

const CALLS = ['await $(dict())', 'await \\\n $ (dict())', '(await # note\n$(dict()))', 'await(lambda: $)()(dict())'];
const EXPRESSIONS = [
  '$',
  '$ + "!"',
  '1if 0else($)',
  '1. and $',
  '[$ for _ in "x"]',
  '("#", $)',
  raw`("\\", r"\"", $)`,
  raw`(b"\N{\"", $ # "` + '\n)',
  '("""a"\n\'""", $)',
  'f"{$}"',
  'f"""{{{$!r:>9}}}"""',
  'f"{1:#>{len($)}}"',
  raw`f"\{$}"`,
  raw`rf"\{$}"`,
  raw`rf"\N{$}"`,
  raw`f"\\{$}"`,
  '"a" F"{$=}"',
];
const call = wrap(wrap(tool, CALLS), EXPRESSIONS);

/** Pairs of a statement that keeps something, and one that uses it without naming any tool. */
const keeper = (inner: fc.Arbitrary<string>, pairs: string[][]) =>
  fc.tuple(fc.constantFrom(...pairs), inner).map(([[keep, use], code]) => [fill(keep, code), use]);

const kept = fc.oneof(
  keeper(tool, [
    ['é = $', 'await é({})'],
    ['kept = $({})', 'await kept'],
    ['kept = lambda: $({})', 'await kept()'],
    ['class Kept:\n  go = staticmethod($)', 'await Kept.go({})'],
    ['def kept(f=$): return f({})', 'await kept()'],
    ['await asyncio.sleep(0, kept := $)', 'await kept({})'],
    ['kept = [$({}) for _ in "x"]', 'await kept[0]'],
  ]),
  keeper(call, [
    ['async def kept():\n  $', 'await kept()'],
    ['async \\\ndef kept(): 1; $', 'await kept()'],
    ['async def kept():\n\tpass\n# note\n\n\t$', 'await kept()'],
    ['async def kept():\n  pass\n\f  $', 'await kept()'],
    ['async def kept():\n  pass\n  \\\n$', 'await kept()'],
    ['async def kept():\\\n\n  pass\n  $', 'await kept()'],
    ['async def kept():\n  yield\n  $', 'await drain(kept())'],
    ['class Kept:\n  @keep\n  async def go(self):\n    $', 'await Kept().go()'],
    ['kept = ($ for _ in "x")', 'await drain(kept)'],
    ['kept = keep($ for _ in "x")', 'await drain(kept)'],
    ['kept = (1 for _ in "x" if $)', 'await drain(kept)'],
  ]),
);

const STATEMENTS = ['$', 'x = $', 'if 1:\n  $', 'try: 1/0\nexcept Exception: $', '"""doc"""; $', '# $'];
const HEADERS = ['', '\uFEFF', '# coding: unicode_escape\n', '\f\n', '# \\\n'];

/** One script, or two to run in a row. */
export const scripts = fc
  .tuple(
    fc.oneof(
      wrap(call, STATEMENTS).map((script) => [script]),
      kept,
      kept.map((pair) => [pair.join('\n')]),
    ),
    fc.constantFrom(...HEADERS),
    fc.constantFrom('\n', '\r\n', '\r'),
  )
  .map(([codes, header, newline]) => codes.map((code) => (header + code).replaceAll('\n', newline)));
