import fc from 'fast-check';
import { pythonName } from '../../machines/rules/scripts/python-name.ts';
import { readScript } from '../../machines/rules/scripts/read-script.ts';

const read = (code) => readScript(code, ['skip_reply', 'chat--say']);
const raw = String.raw;

test.each([
  '',
  'say_hello = skip_reply_count = my_tools = 1',
  '# skip_reply\nprint("call skip_reply to stay quiet", "eval", "tools")',
  'await think({})',
  'rows = json.loads(await tools["chat--read"]({"limit": 5}))',
  'await tools[  # the reader\n  "chat--" \'read\']({})',
  raw`import re${'\n'}pattern = re.compile(r"\{(\w+)\}")`,
  'df.eval("c = a + b", inplace=True)\ndf.query("a > @limit")',
  'model.eval()\nfor layer in model.modules(): print(layer)',
  'from operator import attrgetter, itemgetter\nrows.sort(key=attrgetter("size"))',
  'import sys, gc\nmodules = sys.argv\ngc.collect()\nprint(response.tools, file=sys.stderr)',
  'if __name__ == "__main__":\n    main()',
  'from math import *\nscale = 1. / 2.',
  '@contextmanager\ndef timer():\n    yield\n    print("done")',
  '@dataclass\nclass Row:\n    size: int = 0\n    def __repr__(self): return type(self).__name__',
  raw`print(f"{total:>{width},.2f} {name!r} {{skip_reply}} C:\\{folder} {x=} \N{BULLET}")`,
  'match row:\n    case {"kind": kind}: pass\n    case _: pass',
  'try:\n    n = sum(x for x in xs if (y := x))\nexcept (KeyError, ValueError) as error:\n    traceback.print_exc()',
  '\uFEFFif x:\r\n    y = 1 + \\\r\n        2\r\n\r\n',
  'async with lock:\n    await asyncio.gather(*(chat__read({"n": n}) for n in range(3)))',
  'scale = 100. * 2',
  'def f():\n    yield  # pause\n    x = yield',
  'df.eval("toolset + devtools", level=1)',
  raw`a = f"{x}" ; b = r"\{"`,
  raw`a = "text" # \N{\ `,
])('narration does not wait for %j', (code) => {
  expect(read(code)).toEqual({ mightSilence: false, marks: false });
});

test.each([
  'await skip_reply({})',
  'await ｓkip_reply({})',
  'await tools["chat--say"]({})',
  raw`await tools["skip" '\x5freply']({})`,
  'print(f"{await chat__say({})}")',
  'x = await chat__say({}) + "!"',
  'def f(): pass\nif done:\n    await \\\n  skip_reply({})',
  '[await chat__say({"content": line}) for line in lines]',
  '# note\rawait skip_reply({})',
  'x = 100. + 1\ndef f():\n    yield\nawait skip_reply({})',
])('narration waits for %j, which leaves no mark', (code) => {
  expect(read(code)).toEqual({ mightSilence: true, marks: false });
});

test.each([
  'hush = skip_reply',
  'later = skip_reply({})',
  'await keep(skip_reply({}))',
  'await other + skip_reply({})',
  'await skip_reply({}).attribute',
  'async def f():\n    await skip_reply({})',
  'async def f():\n    pass\n\f    await skip_reply({})',
  'async def f():\\\n\n  pass\n  await skip_reply({})',
  'f = lambda: skip_reply({})',
  'later = (await skip_reply({}) for _ in "x")',
  'later = keep(await skip_reply({}) for _ in "x")',
  'name = "chat--say"',
  'name = "chat__" "say"',
  'await tools["skip" + "_reply"]({})',
  'await tools[f"skip_{x}"]({})',
  raw`await tools["\N{LATIN SMALL LETTER S}kip_reply"]({})`,
  'for name in tools: pass',
  raw`rf"\{await skip_reply({})}"`,
  raw`b"\N{\"" ; await skip_reply({}) # "`,
  ...['exec', 'eval', 'compile', 'globals', 'locals', 'vars', 'getattr', '__import__'].map((name) => `${name}("x")`),
  ...['importlib', 'runpy', 'inspect as i', '__main__', 'builtins'].map((name) => `import ${name}`),
  ...['modules', 'modules as m', '*', '_getframe'].map((name) => `from sys import ${name}`),
  ...['modules', '__dict__', '__globals__', 'f_back', 'cr_frame', 'eval'].map((name) => `x = anything.${name}`),
  'df.eval("@skip_reply({})")',
  'df.eval(formula)',
  'attrgetter("__globals__")(f)',
  'from operator import attrgetter as get',
  'def (',
  'print "hello"',
  'x = "open\ny = 1',
  'tools',
  'tools("chat--read")',
  'tools["chat--read", name]',
  'await skip_reply.attribute',
  'f = lambda: await skip_reply({})',
  'match sys:\n    case object(modules=found): pass',
  raw`f"\{x}"`,
  raw`f"{a}" + f"\\\{x}"`,
  raw`b"\N{a\"}"`,
  'name = f"chat--say"',
  '\fawait skip_reply({})',
  'x = 1 \\\n  \nawait skip_reply({})',
])('narration waits for %j, which marks the interpreter', (code) => {
  expect(read(code)).toEqual({ mightSilence: true, marks: true });
});

test('a call is found at any depth, and at the end of a long script', () => {
  const call = 'await skip_reply({})';
  for (const code of [
    `${'('.repeat(50_000)}${call}${')'.repeat(50_000)}`,
    `${'f"{'.repeat(20_000)}${call}${'}"'.repeat(20_000)}`,
    `x = ${'1 + '.repeat(20_000)}${call}`,
    `${'x = f(1)\n'.repeat(20_000)}${call}`,
  ]) {
    expect(read(code).mightSilence).toBe(true);
  }
});

test.each([
  ['chat--send_message', 'chat__send_message'],
  ['my.files--get-é🙂', 'my_files__get___'],
  ['3d--print', '_3d__print'],
  ['import', 'import_'],
  ['', '_'],
])('the tool %j is %s in Python', (tool, name) => {
  expect(pythonName(tool)).toBe(name);
});

test('a routing tool is recognised by its Python name, whatever it is called', () => {
  const property = fc.property(fc.string({ unit: 'binary' }), (tool) => {
    expect(readScript(`await ${pythonName(tool)}({})`, [tool])).toEqual({ mightSilence: true, marks: false });
  });
  fc.assert(property, { seed: 1 });
});
