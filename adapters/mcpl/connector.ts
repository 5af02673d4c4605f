import { once } from 'node:events';
import type { Dial } from '../../protocol/link.ts';
import type { Capability } from '../../protocol/mcpl.ts';
import { DEPTH_LIMIT, MAX_DEPTH, nestsDeeper } from '../../protocol/mcpl-limits.ts';
import { textPart, type ToolOutput } from '../../protocol/messages.ts';
import { after, within, type Cancel, type Clock } from '../clock.ts';
import { runHook, runRender, type HookParams, type Injection, type Rendering } from './assembly.ts';
import type { Answer, ConnectorHost, Finding, ServerSettings } from './contract.ts';
import { dialFor } from './dial.ts';
import { settingsFindings } from './findings.ts';
import { checkPush, type Grant } from './grant.ts';
import type { RequestOptions } from './peer.ts';
import { Reporter } from './reporter.ts';
import { Session } from './session.ts';
import { runTool, toolOutput } from './tools.ts';

export { readBackscroll } from '../../protocol/mcpl-events.ts';
export type { HookParams, Injection, Rendering, RequestOptions };

type State = 'connecting' | 'ready' | 'down' | 'closed';

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 15_000;
/** A server that dies sooner than this after its handshake is still failing, and the back-off goes on growing. */
const STEADY_MS = 5000;

const NOT_CONNECTED: Answer = { kind: 'unsent', detail: 'the server is not connected' };

/** One configured server, through all its connections. */
export class Connector {
  private phase: State = 'connecting';
  private session?: Session;
  /** The latest grant, which outlives its connection. */
  private grant?: Grant;
  /** Why the latest connection ended, until there is another. */
  private failure?: string;
  private readySince = 0;
  private retryMs = FIRST_RETRY_MS;
  private cancelRetry?: Cancel;
  private starting?: Promise<void>;
  /** Tells whoever waits for an attempt that it has listed its tools or failed. */
  private started = () => {};
  /** Set while a session that has expired is being replaced for the sake of a tool call. */
  private renewal?: Promise<void>;
  private reporter: Reporter;
  private dial: Dial;

  constructor(
    readonly id: string,
    private settings: ServerSettings,
    private readonly host: ConnectorHost,
    private readonly clock: Clock,
  ) {
    this.reporter = new Reporter(settings, host, clock);
    this.dial = dialFor(settings, clock);
  }

  /** `connecting` is the first attempt only. `ready` lasts for as long as a grant is live. */
  get state(): State {
    return this.phase;
  }

  /** Whether any context hook is granted. */
  get hooked(): boolean {
    return this.live?.grant.capabilities.some((path) => path.startsWith('contextHooks.')) ?? false;
  }

  private get live(): Session | undefined {
    return this.phase === 'ready' ? this.session : undefined;
  }

  /** Resolves when the first attempt has listed its tools or failed. It goes on reconnecting until `close`. */
  start(): Promise<void> {
    return (this.starting ??= new Promise((resolve) => {
      this.started = resolve;
      if (this.phase === 'closed') resolve();
      else this.connect();
    }));
  }

  /** Ends the connection, and dials with these settings. Resolves as `start` does. */
  async reconnectWith(settings: ServerSettings): Promise<void> {
    const reason = 'its settings have changed';
    this.settings = settings;
    this.reporter = new Reporter(settings, this.host, this.clock);
    this.dial = dialFor(settings, this.clock);
    if (!this.starting) return;
    const ending = this.session?.end(reason);
    this.cancelRetry?.();
    this.retryMs = FIRST_RETRY_MS;
    if (this.phase === 'closed') return ending;
    await new Promise<void>((resolve) => {
      this.started = resolve;
      void this.reconnect(reason);
    });
  }

  can(capability: Capability): boolean {
    return this.live?.grant.capabilities.includes(capability) ?? false;
  }

  /** Writes before it returns, and never rejects. The caller checks the grant. */
  request(method: string, params: object, options?: RequestOptions): Promise<Answer> {
    return this.live?.peer.request(method, params, options) ?? Promise.resolve(NOT_CONNECTED);
  }

  /** Returns whether it was sent. The caller checks the grant. */
  notify(method: string, params: object): boolean {
    const { live } = this;
    live?.peer.notify(method, params);
    return live !== undefined;
  }

  async callTool(name: string, input: object, signal?: AbortSignal): Promise<ToolOutput & { doubt: boolean }> {
    if (nestsDeeper(input, MAX_DEPTH - 2)) return toolOutput({ kind: 'unsent', detail: DEPTH_LIMIT });
    const params = { name, arguments: input };
    let answer = await this.tryTool(params, signal);
    if (answer.kind === 'unsent' && answer.expired) {
      this.renewal ??= this.renew().finally(() => (this.renewal = undefined));
      answer = await this.tryTool(params, signal);
    }
    const output = toolOutput(answer);
    // A server's errors quote what it was refused with. A good result is left whole, since any `env` value counts as secret.
    if (output.isError)
      output.content = output.content.map((part) => (part.type === 'text' ? textPart(this.hide(part.text)) : part));
    return output;
  }

  /** Hides this server's configured secrets in something that it said. */
  readonly hide = (text: string): string => this.reporter.hide(text);

  /** The granted injections, or none if the hook fails. */
  async beforeInference(params: HookParams, signal?: AbortSignal): Promise<Injection[]> {
    return this.live && this.hooked ? runHook(this.live, params, signal) : [];
  }

  /** Whether a deferred batch still has its authority. Only a newer grant revokes it: a lost connection does not. */
  mayPush(featureSet: string, channelScoped: boolean): boolean {
    return !this.grant || !checkPush(this.grant, featureSet, channelScoped);
  }

  /** Resolves to `undefined` on any failure. Blank content comes back empty. */
  async render(params: object): Promise<Rendering | undefined> {
    return this.live && runRender(this.live, params);
  }

  /** Why this server might leave an agent silent. Each `fix` is a line for this server's entry in the config. */
  findings(): Finding[] {
    const found = [...settingsFindings(this.settings), ...(this.session?.findings() ?? [])];
    const clean = found.map((finding) => ({ ...finding, problem: this.reporter.clean(finding.problem) }));
    if (this.failure === undefined || clean.some(({ problem }) => problem === this.failure)) return clean;
    return [{ problem: `not connected: ${this.failure}` }, ...clean];
  }

  /** Flushes what was sent and lets go of everything. The host is not told of a disconnection that it asked for. */
  async close(): Promise<void> {
    this.phase = 'closed';
    this.cancelRetry?.();
    this.started();
    await this.session?.end('the host closed the connection');
  }

  private async tryTool(params: object, signal?: AbortSignal): Promise<Answer> {
    if (this.renewal) await within(this.clock, this.settings.requestTimeoutMs, this.renewal, signal);
    const { live } = this;
    if (!live) return NOT_CONNECTED;
    if (!this.can('tools')) return { kind: 'unsent', detail: 'tools are not granted' };
    // MCPL connectors are written against a host that sends no `_meta`.
    return runTool(live.peer, params, { signal, progress: live.plain });
  }

  /** Dials as soon as the expired session has ended, without the back-off. */
  private async renew(): Promise<void> {
    const signal = this.session?.signal;
    if (signal && !signal.aborted) await once(signal, 'abort');
    if (this.phase === 'closed') return;
    this.cancelRetry?.();
    await new Promise<void>((resolve) => {
      this.started = resolve;
      this.connect();
    });
  }

  private connect(): void {
    this.session = new Session(this.settings, this.host, this.clock, this.reporter, {
      granted: (grant, first) => this.granted(grant, first),
      listed: () => this.started(),
      ended: (reason) => this.lost(reason),
    });
    void this.session.open(this.dial);
  }

  private granted(grant: Grant, first: boolean): void {
    this.grant = grant;
    if (!first) return this.host.regranted(grant.capabilities);
    this.phase = 'ready';
    this.failure = undefined;
    this.readySince = this.clock.now();
    this.host.connected(grant.capabilities);
  }

  private lost(reason: string): void {
    if (this.phase === 'closed') return;
    if (this.phase === 'ready' && this.clock.now() - this.readySince >= STEADY_MS) this.retryMs = FIRST_RETRY_MS;
    this.phase = 'down';
    this.failure = reason;
    this.cancelRetry = after(this.clock, this.retryMs, () => void this.reconnect(reason));
    this.retryMs = Math.min(this.retryMs * 2, LONGEST_RETRY_MS);
    this.started();
    this.host.disconnected(reason);
  }

  /** The old child must be gone before a new one wants its port or its login. */
  private async reconnect(reason: string): Promise<void> {
    const { session } = this;
    await session?.end(reason);
    if (this.phase !== 'closed' && this.session === session) this.connect();
  }
}
