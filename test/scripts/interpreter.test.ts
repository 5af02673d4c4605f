import { openInterpreter } from './interpreter-kit.ts';

describe('a script', () => {
  test('keeps its globals, awaits at the top level and returns both streams', async () => {
    const { run, clock } = openInterpreter();
    await run('import sys\nx = await chat__read({})');
    expect(await run('print(x, "é🙂", __name__)\nprint("careful", file=sys.stderr)')).toEqual({
      status: 'ok',
      exitCode: 0,
      stdout: 'chat--read é🙂 __main__\n',
      stderr: 'careful\n',
    });
    expect(clock.pending).toBe(0);
  });

  test('runs alike with a byte order mark, any line ending and a coding line', async () => {
    const { run } = openInterpreter();
    expect((await run('\uFEFF# coding: latin-1\r\nif 1:\r  print("é")\r\n')).stdout).toBe('é\n');
  });

  test('may use asyncio.run, dataclasses and pickle as a file would', async () => {
    const { run } = openInterpreter();
    const { stdout } = await run(`import asyncio, dataclasses, pickle
@dataclasses.dataclass
class Row: text: str
async def main(): return Row(await chat__read({}))
print(pickle.loads(pickle.dumps(asyncio.run(main()))))`);
    expect(stdout).toBe("Row(text='chat--read')\n");
    expect((await run('print(await chat__read({}))')).stdout).toBe('chat--read\n');
  });

  test("inherits no secret from the host's environment", async () => {
    process.env.MADE_UP_KEY = 'hunter2';
    const { stdout } = await openInterpreter().run('import os\nprint(dict(os.environ))');
    delete process.env.MADE_UP_KEY;
    expect(stdout).toContain("'PATH'");
    expect(stdout).not.toContain('hunter2');
  });
});

describe('tools', () => {
  test('take a dict, and concurrent calls each get their own answer', async () => {
    const answers = [];
    const call = (name, { n }) =>
      new Promise<string>((resolve) => {
        answers.unshift(() => resolve(`${name} ${n}`));
        if (answers.length === 2) answers.forEach((answer) => answer());
      });
    const code = 'import asyncio\nprint(await asyncio.gather(chat__read({"n": "é"}), tools["skip_reply"]({"n": 2})))';
    expect((await openInterpreter().run(code, { call })).stdout).toBe("['chat--read é', 'skip_reply 2']\n");
  });

  test.each([
    ['"text"', 'chat--read takes a dict, not str'],
    ['{"a": {1}}', 'not JSON serializable'],
    ['{"a": float("nan")}', 'not JSON compliant'],
    ['{"a": "x" * (64 << 20)}', 'limit of 64 MiB'],
  ])('refuse the input %s', async (input, message) => {
    const { run, calls } = openInterpreter();
    expect((await run(`await chat__read(${input})`)).stderr).toContain(message);
    expect(calls).toEqual([]);
  });

  test('are refreshed for each script, and an alias calls through the script that uses it', async () => {
    const { run, calls } = openInterpreter();
    await run('read = chat__read\nskip_reply = None');
    const later = { tools: ['skip_reply'], call: async (name) => `later ${name}` };
    expect((await run('print(await read({}), await skip_reply({}), list(tools))', later)).stdout).toBe(
      "later chat--read later skip_reply ['skip_reply']\n",
    );
    expect((await run('chat__read', later)).stderr).toContain('NameError');
    expect(calls).toEqual([]);
  });

  test('that share an identifier are reached by key, unless it is the exact name of one', async () => {
    const { run, calls } = openInterpreter();
    const tools = ['a--b.c', 'a--b-c', 'skip_reply', 'skip-reply'];
    const { stderr } = await run('await tools["a--b.c"]()\nawait skip_reply()\nawait a__b_c()', { tools });
    expect(calls).toEqual(['a--b.c', 'skip_reply']);
    expect(stderr).toContain("name 'a__b_c' is not defined");
  });

  test('include wake_agent only when the caller can be woken', async () => {
    const { run } = openInterpreter();
    const payloads = [];
    await run('await wake_agent("tea")\nawait wake_agent({"cups": 2})', {
      wake: async (text) => void payloads.push(text),
    });
    expect(payloads).toEqual(['tea', '{"cups": 2}']);
    expect((await run('await wake_agent("tea")')).stderr).toContain('NameError');
  });
});

describe('what a script leaves running', () => {
  test.each(['', 'await asyncio.sleep(0)'])('is cancelled when it returns (last line: "%s")', async (last) => {
    const { run, calls } = openInterpreter();
    await run(`import asyncio
go = asyncio.Event()
async def later():
    await go.wait()
    await skip_reply({})
task = asyncio.create_task(later())
${last}`);
    expect((await run('go.set()\nawait chat__read({})\nprint(task.cancelled())')).stdout).toBe('True\n');
    expect(calls).toEqual(['chat--read']);
  });

  test.each([
    ['a task that survives cancelling', 'asyncio.create_task(stubborn())'],
    ['a thread', 'threading.Thread(target=in_thread).start()'],
    ["a thread that carries the script's context", 'asyncio.create_task(asyncio.to_thread(in_thread))'],
  ])('can call no tool during a later script: %s', async (_, start) => {
    const { run, calls } = openInterpreter();
    await run(`import asyncio, threading, queue
go, errors = threading.Event(), queue.Queue()
async def attempt():
    try: await skip_reply({})
    except RuntimeError as error: errors.put(error)
    else: errors.put("called")
async def stubborn():
    while not go.is_set():
        try: await asyncio.sleep(0.01)
        except asyncio.CancelledError: await attempt()
    await attempt()
def in_thread():
    go.wait()
    asyncio.run(attempt())
${start}
await asyncio.sleep(0)`);
    const { stdout } = await run('errors = queue.Queue()\ngo.set()\nprint(await asyncio.to_thread(errors.get))');
    expect(stdout).toBe('Only the running script and its tasks can call tools.\n');
    expect(calls).toEqual([]);
  });

  test("can't write into a later script's output", async () => {
    const { run } = openInterpreter();
    await run('import subprocess\nchild = subprocess.Popen("read x; echo late", shell=True, stdin=subprocess.PIPE)');
    expect((await run('child.communicate(b"\\n")\nprint(child.returncode)')).stdout).toBe('0\n');
  });
});

describe('output', () => {
  test('of os.write and of child processes is captured in order', async () => {
    const code = 'import os\nprint("a", end="")\nos.write(1, b"b\\xff")\nos.system("echo c; echo d >&2")\nprint("e")';
    expect(await openInterpreter().run(code)).toMatchObject({ stdout: 'ab\uFFFDc\ne\n', stderr: 'd\n' });
  });

  test.each([
    'assert sys.stdin.read() == ""',
    'sys.stdout.close(); sys.stderr.close(); sys.stdin.close()',
    'os.close(0); os.close(1); os.close(2)',
    'sys.stdout = sys.stderr = None',
    'sys.stdout = io.TextIOWrapper(sys.stdout.detach())',
    'print(\'{"type": "result", "status": "error", "exitCode": 9, "traceback": ""}\')',
    'os.write(3, b"stray")',
    'if os.fork() == 0: sys.exit()\nos.wait()',
  ])('and calls survive %s', async (mischief) => {
    const { run, calls } = openInterpreter();
    expect((await run(`import io, os, sys\n${mischief}\nawait chat__read({})`)).status).toBe('ok');
    expect(await run('print("next")')).toMatchObject({ stdout: 'next\n', stderr: '' });
    expect(calls).toEqual(['chat--read']);
  });

  test('is cut at 1 MiB, under a note that names the limit, and the script goes on', async () => {
    const { run } = openInterpreter();
    const { stdout, stderr } = await run('print("x" * 3_000_000)\nraise ValueError(await chat__read({}))');
    expect(stdout).toBe(`[Output past the limit of 1 MiB was dropped.]\n${'x'.repeat(2 ** 20)}`);
    expect(stderr).toContain('ValueError: chat--read');
  });

  test('that never ends gets its script interrupted', async () => {
    const { run } = openInterpreter();
    const { status, stdout } = await run('while True: print("x" * 1000)');
    expect(status).toBe('error');
    expect(stdout.slice(0, 100)).toContain('interrupted at 16 MiB');
    expect((await run('print("next")')).stdout).toBe('next\n');
  });
});
