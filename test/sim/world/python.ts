import type { Clock } from '../../../index.ts';
import type { Life } from './life.ts';

/** Stands in for the Python process. It carries out the lines that a script's code was written from. */
export class Python {
  alive = true;
  #interrupt: ((status: string) => void) | undefined;
  readonly #release: () => void;

  constructor(
    private readonly scripts: Map<string, unknown[]>,
    private readonly clock: Clock,
    private readonly life: Life,
  ) {
    this.#release = life.hold('an interpreter');
  }

  async run(script) {
    const { clock, life } = this;
    let ended = script.signal.aborted || !this.alive;
    const status = await new Promise((resolve) => {
      if (ended) return resolve('aborted');
      const abort = () => end('aborted');
      const end = (this.#interrupt = (status) => {
        ended = true;
        cancelLimit();
        script.signal.removeEventListener('abort', abort);
        resolve(status);
      });
      const cancelLimit = life.at(clock.now() + script.timeLimitMs, () => end('timeout'));
      script.signal.addEventListener('abort', abort);
      void this.#carryOut(script, () => ended || life.over).then((status) => ended || end(status));
    });
    return { status, exitCode: status === 'ok' ? 0 : null, stdout: '', stderr: '' };
  }

  async close() {
    this.alive = false;
    this.#interrupt?.('aborted');
    this.#release();
  }

  async #carryOut({ code, tools, call, wake }, hasEnded: () => boolean) {
    // A process never answers at once.
    await Promise.resolve();
    for (const line of this.scripts.get(code)) {
      if (hasEnded()) break;
      if (line === 'raise' || (line.name && !tools.includes(line.name))) return 'error';
      if (line === 'wake') await wake('news');
      else if (line.pause) await new Promise((resolve) => this.clock.at(this.clock.now() + line.pause, resolve));
      else await call(line.name, JSON.parse(JSON.stringify(line.input)));
    }
    return 'ok';
  }
}
