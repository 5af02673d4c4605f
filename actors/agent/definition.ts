import type { Clock } from '../../adapters/clock.ts';
import { createModel } from '../../adapters/models/create-model.ts';
import { keyOf } from '../../adapters/models/vendors.ts';
import { systemPrompt } from '../../prompt/system-prompt.ts';
import { timeNotices } from '../../prompt/time.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Model } from '../../protocol/model.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import type { AgentSettings } from '../options.ts';
import { changedKeys } from '../same-settings.ts';
import type { Server, ServerSet } from '../servers/server.ts';
import { Toolbox } from '../tools/toolbox.ts';
import { ProviderErrors } from './provider-errors.ts';
import type { TurnQueue, TurnQueues } from './turn-queue.ts';
import { Window } from './window.ts';

/** What the providers take from the environment where the settings leave it out. */
const environmentOf = ({ model, fallbackModels }: AgentSettings) =>
  [model, ...fallbackModels]
    .map((source) =>
      'doStream' in source ? [] : [keyOf(source), process.env[`${source.provider.toUpperCase()}_BASE_URL`]],
    )
    .join('\n');

/** A configured agent: all that it shares with its forks and its ephemeral runs. */
export class Definition implements ServerSet {
  /** Its own, and then its fallbacks. */
  readonly models: Model[];
  /** The queue of each of those. */
  readonly queues: TurnQueue[];
  /** The window of each of those. */
  readonly windows: Window[];
  readonly providerErrors = new ProviderErrors();
  readonly timeNotice: (at: number) => string;
  readonly #environment: string;
  #servers: Server[] | undefined;
  readonly #toolboxes = new Map<AgentKind, Toolbox>();
  readonly #prompts = new Map<AgentKind, string>();

  constructor(
    readonly name: string,
    readonly settings: AgentSettings,
    private readonly allServers: ReadonlyMap<string, Server>,
    clock: Clock,
    queues: TurnQueues,
  ) {
    const { model, fallbackModels, toolMode, providerOptions, timeZone } = settings;
    const sources = [model, ...fallbackModels];
    this.queues = sources.map((source) => queues.of(source));
    this.models = sources.map((source, at) =>
      this.queues[at]!.lane.carry(
        this.providerErrors.watch(createModel(source, { clock, toolMode, providerOptions }), at),
      ),
    );
    this.windows = this.models.map(
      ({ vendor }) => new Window(settings.contextBudgetTokens, !/anthropic|^openai$|google/.test(vendor)),
    );
    this.timeNotice = timeNotices(timeZone);
    this.#environment = environmentOf(settings);
  }

  /** The keys in which these settings differ from its own. */
  changesTo(settings: AgentSettings): string[] {
    const keys = changedKeys(this.settings, settings);
    const hasNewModels = keys.includes('model') || keys.includes('fallbackModels');
    return hasNewModels || environmentOf(settings) === this.#environment ? keys : ['model', ...keys];
  }

  get model(): Model {
    return this.models[0]!;
  }

  uses(serverId: string): boolean {
    return this.settings.servers?.includes(serverId) ?? true;
  }

  get servers(): readonly Server[] {
    return (this.#servers ??= [...this.allServers.values()].filter(({ id }) => this.uses(id)));
  }

  server(serverId: string): Server | undefined {
    return this.uses(serverId) ? this.allServers.get(serverId) : undefined;
  }

  /** A server has come or gone, or has changed its tools. */
  serversChanged(): void {
    this.#servers = undefined;
    this.#toolboxes.clear();
  }

  toolbox(kind: AgentKind): Toolbox {
    if (!this.#toolboxes.has(kind)) this.#toolboxes.set(kind, new Toolbox(this.settings, kind, this.servers));
    return this.#toolboxes.get(kind)!;
  }

  system(kind: AgentKind): string {
    if (!this.#prompts.has(kind)) this.#prompts.set(kind, systemPrompt(this.name, this.settings, kind));
    return this.#prompts.get(kind)!;
  }

  chartSettings(kind: AgentKind, home: Conversation | null): ChartSettings {
    const { proseRouting, sameRoundThinkTextPolicy, fallback, forks, retry } = this.settings;
    const { toolResultGuard, toolWrapperProseGuard, autoRewind, apologies, maxRounds } = this.settings;
    return {
      // An ephemeral run and a side agent answer on a surface, which is all that this mode leaves.
      proseRouting: kind === 'ephemeral' || kind === 'side' ? 'disabled' : proseRouting,
      sameRoundThinkTextPolicy,
      fallback: forks || kind !== 'main' ? 'none' : fallback,
      home,
      retry,
      toolResultGuard,
      toolWrapperProseGuard,
      autoRewind,
      maxRounds,
      apologises: apologies !== false,
      fallbackModels: this.models.length - 1,
    };
  }
}
