"""Runs an agent's scripts. It is started by python-process.ts, as the leader of a new process group, and forks in two.

The runner executes scripts, and talks to the host in JSON lines on descriptor 3.
The supervisor runs no script code, so a script can't block it. It collects each script's output and reports it on
descriptor 4. When the host's end of that closes, or the runner dies, it kills everything that scripts started.
"""

import sys

if sys.version_info < (3, 9) or sys.platform == "win32":
    sys.exit("Scripts need Python 3.9 or later, on Linux or macOS.")

import ast, asyncio, concurrent.futures, contextlib, contextvars, glob, io, itertools, json, linecache
import os, queue, selectors, signal, socket, threading, traceback, types

MIB = 1 << 20
OUTPUT_LIMIT = MIB
FLOOD_LIMIT = 16 * MIB
CALL_LIMIT = 64 * MIB
TRACEBACK_LIMIT = 16_000
CLEANUP_SECONDS = 1
PR_SET_CHILD_SUBREAPER = 36


def encode(message):
    # The leading newline ends any message that an interrupt cut short.
    return b"\n" + json.dumps(message, allow_nan=False).encode() + b"\n"


class Output:
    """What one script wrote. Each script has its own pipes, so a child that outlives it can't write into the next."""

    def __init__(self, pipes=()):
        self.kept = {pipe: bytearray() for pipe in pipes}
        self.open, self.cut, self.size = set(pipes), set(), 0

    def read(self, pipe):
        data = os.read(pipe, MIB)
        room = max(OUTPUT_LIMIT - self.size, 0)
        self.kept[pipe] += data[:room]
        self.size += len(data)
        if len(data) > room:
            self.cut.add(pipe)
        return data

    def report(self):
        for pipe in self.open:
            with contextlib.suppress(BlockingIOError):
                self.read(pipe)
        flood = ", and the script was interrupted at 16 MiB" if self.size > FLOOD_LIMIT else ""
        note = f"[Output past the limit of 1 MiB was dropped{flood}.]\n"
        texts = [note * (pipe in self.cut) + data.decode(errors="replace") for pipe, data in self.kept.items()]
        return {"type": "output", **dict(zip(("stdout", "stderr"), texts))}


def supervise(runner_pid, runner, host):
    """Serves until the runner dies or the host leaves. Then kills every descendant, and itself."""
    output, exit_code = Output(), None
    try:
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.set_wakeup_fd(wake.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)
        selector = selectors.DefaultSelector()
        for source in (host, runner, woken):
            selector.register(source, selectors.EVENT_READ)
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == runner_pid:
                exit_code = os.waitstatus_to_exitcode(status)
                return
            for key, _ in selector.select(0 if pid else None):
                source = key.fileobj
                if source is host:
                    os.kill(runner_pid, signal.SIGKILL)
                    return
                if source is woken:
                    woken.recv(4096)
                elif source is runner:
                    mark, pipes, _, _ = socket.recv_fds(runner, 1, 2)
                    if not mark:
                        selector.unregister(runner)
                        continue
                    if not pipes:
                        host.sendall(encode(output.report()))
                    output = Output(pipes)
                    for pipe in pipes:
                        os.set_blocking(pipe, False)
                        selector.register(pipe, selectors.EVENT_READ)
                    runner.sendall(mark)
                    break  # The report may have emptied pipes that were ready.
                else:
                    before = output.size
                    if not (output.read(source) if source in output.open else os.read(source, MIB)):
                        output.open.discard(source)
                        selector.unregister(source)
                        os.close(source)
                    if before <= FLOOD_LIMIT < output.size:
                        os.killpg(0, signal.SIGINT)
    finally:
        try:
            kill_children()
            host.sendall(encode(output.report()) + encode({"type": "exit", "code": exit_code}))
        finally:
            os.killpg(0, signal.SIGKILL)


def adopt_orphans():
    """On Linux, makes a descendant whose parent has died our child, even if it left the process group."""
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_children():
    """Each death hands us that child's children, so this repeats until there are none."""
    killed = True
    while killed:
        killed = []
        for path in glob.glob("/proc/[0-9]*/stat"):
            with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    pid = int(path.split("/")[2])
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)
        for pid in killed:
            os.waitpid(pid, 0)


class Runner:
    def __init__(self, host, supervisor):
        self.host, self.supervisor, self.pid = host, supervisor, os.getpid()
        self.sending, self.scripts = threading.Lock(), queue.SimpleQueue()
        self.calls, self.call_ids = {}, itertools.count()
        # Tasks inherit `owner`, so each knows which script started it. Only the `live` script may call tools.
        self.owner, self.live = contextvars.ContextVar("owner", default=None), None
        self.loop, self.provided = asyncio.new_event_loop(), {}
        self.main = sys.modules["__main__"] = types.ModuleType("__main__")
        self.asyncio_run, asyncio.run = asyncio.run, self.run_in_own_loop

    def serve(self):
        threading.Thread(target=self.listen, daemon=True).start()
        while True:
            script = self.scripts.get()
            self.open_streams()
            self.provide(script)
            result = contextvars.Context().run(self.run, script)
            if os.getpid() != self.pid:  # The script forked, and this is the copy.
                os._exit(result["exitCode"])
            self.calls.clear()
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            self.send({"type": "result", **result})
            self.supervisor.sendall(b".")
            self.supervisor.recv(1)

    def listen(self):
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            for message in map(json.loads, self.host.makefile("rb")):
                if message["type"] == "run":
                    self.scripts.put(message)
                elif (call := self.calls.pop(message["id"], None)) and call.set_running_or_notify_cancel():
                    call.set_result(message.get("text"))
        finally:
            os._exit(1)

    def send(self, message):
        line = encode(message)
        if len(line) > CALL_LIMIT:
            raise ValueError("The call is over the limit of 64 MiB.")
        with self.sending:
            self.host.sendall(line)

    def open_streams(self):
        """Gives the next script an empty stdin and fresh pipes, whatever the last one did to its own."""
        while (empty := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass
        (read_out, write_out), (read_err, write_err) = os.pipe(), os.pipe()
        socket.send_fds(self.supervisor, [b"."], [read_out, read_err])
        self.supervisor.recv(1)
        for number, (name, source) in enumerate({"stdin": empty, "stdout": write_out, "stderr": write_err}.items()):
            os.dup2(source, number)
            raw = io.FileIO(number, "w" if number else "r", closefd=False)
            stream = io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
        for descriptor in (empty, read_out, write_out, read_err, write_err):
            os.close(descriptor)

    def provide(self, script):
        """Replaces the last script's tools with this one's."""
        scope = vars(self.main)
        for name, value in self.provided.items():
            if scope.get(name) is value:
                del scope[name]
        tools = {name: self.tool(name) for name in script["tools"]}
        self.provided = {identifier: tools[name] for identifier, name in script["identifiers"]}
        self.provided["tools"] = types.MappingProxyType(tools)

        async def wake_agent(payload):
            await self.ask({"type": "wake", "payload": payload if isinstance(payload, str) else json.dumps(payload)})

        if script["canWake"]:
            self.provided["wake_agent"] = wake_agent
        scope.update(self.provided)

    def tool(self, name):
        async def call(arguments={}):
            if not isinstance(arguments, dict):
                raise TypeError(f"{name} takes a dict, not {type(arguments).__name__}.")
            return await self.ask({"type": "call", "name": name, "input": arguments})

        call.__name__ = call.__qualname__ = name
        return call

    async def ask(self, message):
        script = self.owner.get()
        if script is None or script is not self.live or os.getpid() != self.pid:
            raise RuntimeError("Only the running script and its tasks can call tools.")
        call_id, call = next(self.call_ids), concurrent.futures.Future()
        self.calls[call_id] = call
        self.send({**message, "run": script["run"], "id": call_id})
        return await asyncio.wrap_future(call)

    def interrupt(self, *_):
        if self.live:
            self.live = None
            raise KeyboardInterrupt

    def run(self, script):
        source, filename = script["code"], f"<script {script['run']}>"
        linecache.cache[filename] = (len(source), None, [line + "\n" for line in source.split("\n")], filename)
        try:
            code = compile(source, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        except Exception as error:
            return {**outcome(error.with_traceback(None)), "status": "rejected"}

        if self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        signal.signal(signal.SIGINT, self.interrupt)
        self.owner.set(script)
        task = error = None
        try:
            try:
                self.live = script
                self.send({"type": "started"})
                with running_loop(self.loop):  # Lets a script with no `await` create tasks too.
                    coroutine = eval(code, vars(self.main))
                if coroutine:
                    task = self.loop.create_task(self.catch(coroutine))
                    self.wait(task)
            finally:
                self.live = None
        except BaseException as raised:
            error = raised
        self.cancel_tasks(task)
        # An interrupt that lands in the event loop knows none of the script's lines, but the cancelled task does.
        if task and not task.cancelled() and not isinstance(error, SystemExit):
            error = task.result() or error
        return outcome(error)

    async def catch(self, coroutine):
        try:
            await coroutine
        except BaseException as error:
            return error
        finally:
            self.live = None

    def wait(self, task):
        task.add_done_callback(lambda _: self.loop.stop())
        while not task.done():
            self.loop.run_forever()

    def cancel_tasks(self, script_task):
        """Waits for the script's own task until the host kills us, and for the others only briefly."""
        tasks = asyncio.all_tasks(self.loop)
        if not tasks or self.loop.is_closed():
            return
        for task in tasks:
            task.cancel()
        cleanup = self.loop.create_task(asyncio.wait(tasks, timeout=CLEANUP_SECONDS))
        for task in filter(None, (script_task, cleanup)):
            while not task.done():
                with contextlib.suppress(KeyboardInterrupt, SystemExit):
                    self.wait(task)

    def run_in_own_loop(self, *args, **kwargs):
        """Stands in for `asyncio.run`, which would refuse to start beside our loop even while that is idle."""
        if self.loop.is_running() or asyncio._get_running_loop() is not self.loop:
            return self.asyncio_run(*args, **kwargs)
        with running_loop(None):
            return self.asyncio_run(*args, **kwargs)


@contextlib.contextmanager
def running_loop(loop):
    before = asyncio._get_running_loop()
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(before)


def outcome(error):
    """How a script ended, in the terms that `python script.py` would use."""
    if error is None:
        code, text = 0, ""
    elif isinstance(error, SystemExit):
        is_status = error.code is None or isinstance(error.code, int)
        code, text = ((error.code or 0) & 255, "") if is_status else (1, f"{error.code}\n")
    else:
        ours = (f'File "{__file__}"', f'File "{os.path.dirname(asyncio.__file__)}')
        parts = traceback.format_exception(type(error), error, error.__traceback__)
        code, text = 1, "".join(part for part in parts if not part.lstrip(" |").startswith(ours))
    if len(text) > TRACEBACK_LIMIT:
        text = f"{text[:TRACEBACK_LIMIT // 2]}\n[…]\n{text[-TRACEBACK_LIMIT // 2:]}"
    return {"status": "error" if code else "ok", "exitCode": code, "traceback": text}


def main():
    channel, lifeline = socket.socket(fileno=3), socket.socket(fileno=4)
    for connection in (channel, lifeline):
        connection.setblocking(True)
        connection.set_inheritable(False)
    to_runner, to_supervisor = socket.socketpair()
    signal.signal(signal.SIGINT, lambda *_: None)
    adopt_orphans()
    if pid := os.fork():
        channel.close()
        to_supervisor.close()
        supervise(pid, to_runner, lifeline)
    else:
        lifeline.close()
        to_runner.close()
        sys.path[0], sys.argv = "", [""]
        try:
            Runner(channel, to_supervisor).serve()
        finally:
            os._exit(1)  # Threads that scripts left must not keep a broken runner alive.


main()
