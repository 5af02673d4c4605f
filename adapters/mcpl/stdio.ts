import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Dial, Link } from '../../protocol/link.ts';
import { MAX_FRAME_BYTES } from '../../protocol/mcpl-limits.ts';
import { systemClock, within } from '../clock.ts';
import { describeError } from '../describe-error.ts';
import { MAX_UNSENT_BYTES, NOT_READING, readFrame, refuseFrame, writeFrame } from './frames.ts';
import { LineReader } from './line-reader.ts';

export interface Program {
  command: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
}

const MAX_LOG_LINE_BYTES = 2 ** 16;
const LOG_LINES_KEPT = 20;

/**
 * In a group of its own, a server is not hit by the Ctrl-C that starts a clean stop, and what a launcher such as npx
 * started can be ended with it.
 */
const OWN_GROUP = process.platform !== 'win32';

/** What other MCP hosts pass on. The SDK has this list too, but loading it would delay every connector's start. */
const INHERITED =
  process.platform === 'win32'
    ? /^((LOCAL)?APPDATA|COMSPEC|HOME(DRIVE|PATH)|PATH(EXT)?|PROCESSOR_ARCHITECTURE|PROGRAM(DATA|FILES(\(X86\))?|W6432)|SYSTEM(DRIVE|ROOT)|TEMP|USER(NAME|PROFILE)|WINDIR)$/i
    : /^(HOME|LOGNAME|PATH|SHELL|TERM|USER)$/;

/** In capitals, so that `PATH` in `env` replaces Windows's `Path`. */
const inherited = () =>
  Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (INHERITED.test(name) ? [[name.toUpperCase(), value]] : [])),
  );

function kill(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (OWN_GROUP && child.pid) process.kill(-child.pid, signal);
    else child.kill(signal);
  } catch {
    // It is gone already.
  }
}

function explainSpawn(error: unknown, { command, cwd }: Program): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'EACCES') return 'it is not executable';
  if (code !== 'ENOENT') return describeError(error);
  if (cwd && !existsSync(cwd)) return `the folder ${cwd} does not exist; check "cwd"`;
  return `no such program was found; ${/\s/.test(command) ? 'its arguments belong in "args"' : 'install it, or give its full path'}`;
}

/** Spawns a server that speaks one frame a line. The SDK's transport would turn log lines on stdout into errors. */
export const stdio =
  (program: Program): Dial =>
  async (listener, signal) => {
    signal.throwIfAborted();
    const { command, args = [], env, cwd } = program;
    const child = spawn(command, args, {
      cwd,
      env: { ...inherited(), ...env },
      detached: OWN_GROUP,
      windowsHide: true,
    });
    await once(child, 'spawn').catch((error: unknown) => {
      throw new Error(`cannot start ${command.split(/\s/)[0]}: ${explainSpawn(error, program)}`);
    });

    const gone = new Promise<true>((resolve) => child.once('close', () => resolve(true)));
    const log: string[] = [];
    let stopping: Promise<void> | undefined;

    // A process lives in real time, whatever clock the host has.
    const halt = async (cause?: string) => {
      child.stdin.end();
      if (!(await within(systemClock, 250, gone))) kill(child, 'SIGTERM');
      await within(systemClock, 150, gone);
      kill(child, 'SIGKILL');
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
      await within(systemClock, 100, gone);
      const ending =
        child.exitCode === null
          ? `was ended by ${child.signalCode ?? 'SIGKILL'}`
          : `exited with status ${child.exitCode}`;
      const lastWords = child.exitCode ? (log.findLast((line) => /error/i.test(line)) ?? log.at(-1)) : undefined;
      listener.closed(cause ?? `the server ${ending}${lastWords ? `: ${lastWords}` : ''}`);
    };
    const stop = (cause?: string) => (stopping ??= halt(cause));

    const link: Link = {
      send(message) {
        if (child.stdin.writableLength > MAX_UNSENT_BYTES) void stop(NOT_READING);
        if (!stopping) child.stdin.write(`${writeFrame(message)}\n`);
      },
      read: (on) => void (on ? child.stdout.resume() : child.stdout.pause()),
      close: () => stop(),
    };

    const frames = new LineReader(
      MAX_FRAME_BYTES,
      (bytes) => readFrame(bytes, listener),
      (head, tail) => refuseFrame(head, tail, listener, link),
    );
    const logLines = new LineReader(
      MAX_LOG_LINE_BYTES,
      (bytes) => {
        const line = bytes.toString().trim();
        if (line === '') return;
        if (log.push(line) > LOG_LINES_KEPT) log.shift();
        listener.noise(line);
      },
      () => listener.noise('a log line is over the limit of 64 KiB'),
    );
    child.stdout.on('data', (chunk: Buffer) => frames.push(chunk)).on('end', () => frames.flush());
    child.stderr.on('data', (chunk: Buffer) => logLines.push(chunk)).on('end', () => logLines.flush());
    for (const source of [child, child.stdin, child.stdout, child.stderr]) source.on('error', () => void stop());
    child.stdout.on('end', () => void stop());
    child.on('exit', () => void stop());
    return link;
  };
