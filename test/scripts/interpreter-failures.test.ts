import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { announce, openInterpreter, PYTHON, running, TIME_LIMIT_MS } from './interpreter-kit.ts';

describe('a script that fails', () => {
  test.each([
    ['x = 2\ndef (', 'rejected', 1, 'SyntaxError'],
    ['x = 2\nreturn', 'rejected', 1, "'return' outside function"],
    ['x = 2\0', 'rejected', 1, 'null bytes'],
    ['raise SyntaxError("at run time")', 'error', 1, 'at run time'],
    ['input()', 'error', 1, 'EOFError'],
    ['def f(): f()\nf()', 'error', 1, 'RecursionError'],
    ['raise ValueError("x" * 10**7)', 'error', 1, 'x\n[…]\nx'],
    ['class Odd(Exception):\n  __str__ = None\nraise Odd', 'error', 1, 'Odd'],
    ['exit()', 'ok', 0, ''],
    ['sys.exit(3)', 'error', 3, ''],
    ['await chat__read({})\nsys.exit("no rows")', 'error', 1, 'no rows'],
    ['async def f(): sys.exit(4)\nawait asyncio.gather(f())', 'error', 4, ''],
    ['asyncio.current_task().cancel()\nawait asyncio.sleep(9)', 'error', 1, 'CancelledError'],
  ])('with %j is %s, and the next one runs in the same globals', async (code, status, exitCode, message) => {
    const { run } = openInterpreter();
    await run('import asyncio, sys\nx = 1');
    expect(await run(code)).toMatchObject({ status, exitCode, stderr: expect.stringContaining(message) });
    expect((await run('await chat__read({})\nprint(x)')).stdout).toBe('1\n');
  });

  test("shows its own lines and an earlier script's, and none of the interpreter's", async () => {
    const { run } = openInterpreter();
    await run('async def helper():\n    await chat__read(7)');
    const { stderr } = await run('try:\n    await helper()\nexcept TypeError:\n    1/0');
    expect(stderr.match(/File "[^"]*", line \d+/g)).toEqual([
      'File "<script 2>", line 2',
      'File "<script 1>", line 2',
      'File "<script 2>", line 4',
    ]);
    expect(stderr).toContain('await chat__read(7)');
  });

  test.each([
    ['os._exit(7)', 7, 'exited with status 7'],
    ['os.kill(os.getpid(), 9)', null, 'killed by signal 9'],
  ])('with %s takes the interpreter with it, but not its output', async (code, exitCode, message) => {
    const { run, interpreter } = openInterpreter();
    const result = await run(`import os\nprint("last words")\n${code}`);
    expect(result).toEqual({
      status: 'died',
      exitCode,
      stdout: 'last words\n',
      stderr: expect.stringContaining(message),
    });
    expect(interpreter.alive).toBe(false);
    expect((await run('pass')).status).toBe('died');
  });
});

test.each(['no-such-python', 'false', ''])('a Python of "%s" is reported as unavailable', async (python) => {
  const { run, interpreter } = openInterpreter(python);
  const stderr = expect.stringContaining(`Could not start Python 3.9 or later as "${python}"`);
  expect(await run('pass')).toEqual({ status: 'unavailable', exitCode: null, stdout: '', stderr });
  expect(interpreter.alive).toBe(false);
});

describe('stopping', () => {
  test.each([
    ['a busy loop', `${announce()}\nwhile True: pass`],
    ['a blocking sleep', `${announce()}\ntime.sleep(999)`],
    ['a tool that never answers', 'await chat__read({})'],
    ['a busy task', `async def spin():\n  ${announce()}\n  while True: pass\nawait asyncio.gather(spin())`],
    ['asyncio.run', 'asyncio.run(chat__read({}))'],
  ])('the time limit interrupts %s, and the globals stay', async (_, code) => {
    const { begin, run, clock } = openInterpreter();
    const { result } = await begin(`import asyncio, time\nx = 1\nprint("so far")\n${code}`);
    await clock.advance(TIME_LIMIT_MS);
    expect(await result).toMatchObject({ status: 'timeout', exitCode: null, stdout: 'so far\n' });
    expect((await run('await chat__read({})\nprint(x)')).stdout).toBe('1\n');
  });

  test('a script that ignores the interrupt is killed 2 s later', async () => {
    const { begin, clock, interpreter } = openInterpreter();
    const deaf = 'import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\nprint("so far")';
    const { result } = await begin(`${deaf}\n${announce()}\nsum(range(10**15))`);
    await clock.advance(TIME_LIMIT_MS + 1999);
    expect(interpreter.alive).toBe(true);
    await clock.advance(1);
    expect(await result).toMatchObject({ status: 'timeout', stdout: 'so far\n' });
    expect(interpreter.alive).toBe(false);
  });

  test('an aborted script runs its finally blocks, but can call no tool', async () => {
    const stop = new AbortController();
    const code = 'try: await chat__read({})\nfinally:\n  print("tidied")\n  await skip_reply({})';
    const { result } = await openInterpreter().begin(code, { signal: stop.signal });
    stop.abort();
    const stderr = expect.stringContaining('Only the running script');
    expect(await result).toMatchObject({ status: 'aborted', stdout: 'tidied\n', stderr });
  });

  test('an abort is heard while Python is still starting, and before the script is sent', async () => {
    const { run } = openInterpreter();
    const stop = new AbortController();
    const result = run('x = 1\nwhile True: pass', { signal: stop.signal });
    stop.abort();
    expect((await result).status).toBe('aborted');
    expect((await run('x = 2', { signal: stop.signal })).status).toBe('aborted');
    expect((await run('print(globals().get("x") != 2)')).stdout).toBe('True\n');
  });
});

describe('no process is left', () => {
  const ownSession = process.platform === 'linux' ? 'True' : 'False';
  const family = `import os, signal, subprocess
signal.signal(signal.SIGINT, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "999"])
daemon = subprocess.check_output("sleep 999 >/dev/null & echo $!", shell=True, start_new_session=${ownSession})
${announce('{"pids": [os.getppid(), os.getpid(), child.pid, int(daemon)]}')}
sum(range(10**15))`;

  test('after close', async () => {
    const { begin, interpreter } = openInterpreter();
    const { result, input } = await begin(family);
    expect(running(input.pids)).toHaveLength(4);
    await interpreter.close();
    expect((await result).status).toBe('aborted');
    await untilGone(input.pids);
  });

  test('after kill -9 of the host, while the script is inside a C call', async () => {
    const host = spawn(process.execPath, ['--import', 'tsx', 'test/scripts/interpreter-host.ts', PYTHON, family]);
    const [line] = await once(host.stdout, 'data');
    const { pids } = JSON.parse(line);
    expect(running(pids)).toHaveLength(4);
    host.kill('SIGKILL');
    await untilGone(pids);
  });
});

/** Nothing tells us when a process that is not our child ends, so this looks until the test's own time is up. */
async function untilGone(pids) {
  while (running(pids).length > 0) await nextLoopTurn();
}
