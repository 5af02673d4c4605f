import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Conditions } from '../../testing/conditions.ts';

/** A user's shell has none of the checkout's programs, nothing that `npm run` or jest sets, and here no real key. */
const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache)$)|GIT_|JEST_|NODE_(ENV|OPTIONS)$|ANTHROPIC_|OPENAI_)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
};

/** A folder in which to run programs, with no standard input. */
export class Folder {
  #groups = new Set();

  constructor(readonly path) {
    mkdirSync(path, { recursive: true });
  }

  read = (name) => readFileSync(join(this.path, name), 'utf8');
  write = (name, text) => writeFileSync(join(this.path, name), text);

  start([program, ...args], env = {}) {
    // A group of its own, since npx puts a shell between itself and the command.
    const options = { cwd: this.path, env: { ...ENV, ...env }, stdio: ['ignore', 'pipe', 'pipe'], detached: true };
    const child = spawn(program, args, options);
    this.#groups.add(child.pid);
    const conditions = new Conditions();
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (data) => {
        output[name] += data;
        conditions.changed();
      });
    }
    const ended = once(child, 'close').then(([status]) => {
      this.#groups.delete(child.pid);
      return { status, ...output };
    });
    const failure = () => new Error(`${program} ${args.join(' ')} ended:\n${output.stdout}\n${output.stderr}`);
    return {
      /** Resolves to its stdout, and rejects unless it exits with 0. */
      succeeds: () => ended.then(({ status, stdout }) => (status === 0 ? stdout : Promise.reject(failure()))),
      /** Resolves to the match, and rejects if it ends first. */
      prints: (pattern) =>
        Promise.race([
          conditions.until(() => pattern.exec(output.stdout)),
          ended.then(() => Promise.reject(failure())),
        ]),
      /** As Ctrl-C does. */
      interrupt() {
        process.kill(-child.pid, 'SIGINT');
        return ended;
      },
    };
  }

  run = (command, env = {}) => this.start(command, env).succeeds();

  killAll() {
    for (const pid of this.#groups) process.kill(-pid, 'SIGKILL');
  }
}
