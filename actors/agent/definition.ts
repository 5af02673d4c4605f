import type { AgentKind } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import type { Clock } from '../../adapters/clock.ts';
import { createModel } from '../../adapters/models/create-model.ts';
import type { Model } from '../../protocol/model.ts';
import type { AgentSettings } from '../options.ts';
import { systemPrompt } from '../../prompt/system-prompt.ts';
import type { Server, ServerSet } from '../servers/server.ts';
import { Toolbox } from '../tools/toolbox.ts';

/** A configured agent: all that it shares with its forks and its ephemeral runs. */
export class Definition implements ServerSet {
  readonly model: Model;
  #servers: Server[] | undefined;
  readonly #toolboxes = new Map<AgentKind, Toolbox>();
  readonly #prompts = new Map<AgentKind, string>();

  constructor(
    readonly name: string,
    readonly settings: AgentSettings,
    private readonly allServers: ReadonlyMap<string, Server>,
    clock: Clock,
  ) {
    this.model = createModel(settings.model, {
      clock,
      toolMode: settings.toolMode,
      providerOptions: settings.providerOptions,
    });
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
    if (!this.#prompts.has(kind)) this.#prompts.set(kind, systemPrompt(this.settings, kind));
    return this.#prompts.get(kind)!;
  }

  chartSettings(kind: AgentKind, home: Conversation | null): ChartSettings {
    const { proseRouting, sameRoundThinkTextPolicy, fallback, forks, retry } = this.settings;
    const { toolResultGuard, toolWrapperProseGuard, autoRewind } = this.settings;
    return {
      // An ephemeral run answers its caller as a local surface, which is all that this mode leaves.
      proseRouting: kind === 'ephemeral' ? 'disabled' : proseRouting,
      sameRoundThinkTextPolicy,
      fallback: forks || kind !== 'main' ? 'none' : fallback,
      home,
      retry,
      toolResultGuard,
      toolWrapperProseGuard,
      autoRewind,
    };
  }
}
