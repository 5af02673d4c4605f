import { setImmediate as loopTurn } from 'node:timers/promises';
import { createHost, type Host } from '../../../index.ts';
import { VirtualClock } from '../../../testing/virtual-clock.ts';
import type { Observation, Observations } from '../observations.ts';
import { KNOWN, REQUEST_TIMEOUT_MS, STOP_TIMEOUT_MS, type Setup } from '../script.ts';
import { agentOptions } from './agent-options.ts';
import { Disk } from './disk.ts';
import { Life } from './life.ts';
import { Models } from './model.ts';
import { Python } from './python.ts';
import { Server } from './server.ts';

/** No chain of `setImmediate` in the host is this long without a write or something to observe. */
const QUIET_TURNS = 3;
const MAX_OBSERVATIONS = 50_000;

const mapValues = (record, map) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(key, value)]));

/** Everything around the host, and one host after another in it. */
export class World {
  readonly log: Observations['log'] = [];
  readonly clock = new VirtualClock();
  readonly observe = (observation: Observation) => void this.log.push({ at: this.clock.now(), ...observation });
  readonly models = new Models(this.clock, this.observe);
  readonly servers: Record<string, Server>;
  readonly disk: Disk;
  host: Host | undefined;
  life: Life;

  constructor(private readonly setup: Setup) {
    this.servers = mapValues(setup.servers, (id, traits) => new Server(id, traits, this.clock, this.observe));
    this.disk = new Disk(setup.diskTurns, this.observe, ({ forMs }) => this.#crash(forMs));
  }

  async start(): Promise<void> {
    const { setup, clock, models } = this;
    const life = (this.life = new Life(clock));
    const host = createHost({
      store: await this.disk.mount(life),
      clock: life,
      stopTimeoutMs: STOP_TIMEOUT_MS,
      unloadAfterMs: setup.unloadAfterMs,
      retentionDays: setup.expires ? 1 / 24 : 30,
      interpreter: () => new Python(models.author.scripts, clock, life),
      mcpServers: mapValues(setup.servers, (id, traits) => ({
        connect: this.servers[id].dial(life),
        requestTimeoutMs: REQUEST_TIMEOUT_MS,
        allowFrom: [KNOWN],
        ...(traits.includes('open') && { access: 'open' }),
        legacyPublish: traits.includes('legacy'),
      })),
      agents: mapValues(setup.agents, (name, agent) => ({
        ...agentOptions(name, agent),
        model: models.of(name, agent.traits.includes('xml'), life),
      })),
    });
    host.traces$.subscribe({
      next: (trace) => life.over || this.observe({ type: 'trace', trace }),
      complete: life.hold('a listener'),
    });
    this.host = host;
    this.observe({ type: 'start' });
    host.start().catch((error) => this.leftover(`the start failed: ${error.stack}`));
  }

  /** Stops the host, and starts another `restartMs` after that, if it is given. */
  async stop(restartMs?: number): Promise<void> {
    const { host, life, clock } = this;
    if (!host) return;
    this.host = undefined;
    this.observe({ type: 'upset', by: 'stop' });
    const cancel = clock.at(
      clock.now() + STOP_TIMEOUT_MS + 1,
      () => life.over || this.leftover('a stop overran its time'),
    );
    await host.stop().catch((error) => this.leftover(`the stop failed: ${error.stack}`));
    cancel();
    if (life.over) return;
    for (const what of life.held) this.leftover(`${what} outlived the stop`);
    life.end();
    if (restartMs !== undefined) this.#restartIn(restartMs);
  }

  leftover(what: string): void {
    this.observe({ type: 'leftover', what });
  }

  /** Lets everything run that waits for no timer. */
  async quiet(): Promise<void> {
    for (let still = 0, seen = -1; still < QUIET_TURNS;) {
      await loopTurn();
      const activity = this.log.length + this.disk.writes;
      if (activity > MAX_OBSERVATIONS) throw new Error('the host never comes to rest');
      still = activity === seen && this.disk.writing === 0 ? still + 1 : 0;
      seen = activity;
    }
  }

  /** Time moves only while all is quiet, so a deadline never overtakes an answer that is on its way. */
  async wait(ms: number): Promise<void> {
    let over = false;
    this.clock.at(this.clock.now() + ms, () => (over = true));
    for (await this.quiet(); !over; await this.quiet()) await this.clock.next();
  }

  #crash(forMs: number): void {
    this.observe({ type: 'upset', by: 'crash' });
    this.host = undefined;
    this.life.end();
    this.#restartIn(forMs);
  }

  #restartIn(ms: number): void {
    this.clock.at(this.clock.now() + ms, () => void this.start());
  }
}
