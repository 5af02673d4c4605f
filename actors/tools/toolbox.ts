import { fits } from '../../machines/rules/fits.ts';
import { placeOf } from '../../machines/rules/targets.ts';
import { canSilence, roleOf } from '../../machines/turn/calls.ts';
import { textTokens } from '../../prompt/budget.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import { APPROVAL_MS } from '../../protocol/config.ts';
import type { Call } from '../../protocol/events.ts';
import type { ToolSpec } from '../../protocol/messages.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import { BUILT_IN_NAMES } from '../../protocol/tool-names.ts';
import type { AgentSettings } from '../options.ts';
import type { Server } from '../servers/server.ts';
import { agentAsk } from './agent-ask.ts';
import {
  channelAcknowledge,
  channelClose,
  channelHistory,
  channelList,
  channelOpen,
  channelPublish,
} from './channel-tools.ts';
import { codeExecution } from './code-execution.ts';
import { draftsTool } from './drafts-tool.ts';
import { specInFork } from './fork-specs.ts';
import type { Handler } from './handler.ts';
import { offeredName } from './names.ts';
import { scheduleTool } from './schedule-tool.ts';
import { handlerOf } from './tool.ts';
import { tuneOutTool } from './tune-out-tool.ts';
import { skipReply, sleep, THINK } from './turn-tools.ts';

type Entry = Pick<Call, 'tool' | 'serverId' | 'configuredSend'> & {
  handler?: Handler;
  allowed: boolean;
  destructive?: true;
  onlyFor?: string[][];
  /** Whoever answers must be in each list. */
  approval?: { approvers: string[][]; expiresInMs: number };
};

/** These act only on their own turn, so there is nothing to approve later. */
const OF_THE_TURN = ['skip_reply', 'think', 'sleep'];

function serverTool(server: Server, spec: ToolSpec, name: string): Handler<Record<string, unknown>> {
  const { channels, connector } = server;
  return {
    spec: { ...spec, name },
    parse: (input) => ({ input }),
    facts({ channelId }) {
      const id = typeof channelId === 'string' || typeof channelId === 'number' ? String(channelId) : undefined;
      const [channel] = id === undefined ? [] : [channels.get(id) ?? [], ...channels.named(`raw ${id}`)].flat();
      return channel ? { names: placeOf(server.id, channel) } : {};
    },
    run: (input, { signal }) => connector.callTool(spec.name, input, signal),
  };
}

/** The tools of one kind of agent, under the names that its model knows them by. It never changes; a new one is made. */
export class Toolbox {
  /** What its model is shown. Every request pays for these words. */
  readonly specs: readonly ToolSpec[];
  readonly tokens: number;
  /** A script can call `skip_reply` and `think` even when they are not allowed, so that they still keep a round private. */
  readonly scriptTools: readonly string[];
  readonly #entries = new Map<string, Entry>();
  readonly #unmatched: Set<string>;
  /** Entries of `toolRules` that match no tool, and so guard none. */
  readonly idleRules: Set<string>;

  constructor(
    private readonly settings: AgentSettings,
    kind: AgentKind,
    private readonly servers: readonly Server[],
  ) {
    const { allowedTools } = settings;
    this.#unmatched = new Set(allowedTools?.filter((name) => !BUILT_IN_NAMES.includes(name)));
    this.idleRules = new Set(settings.toolRules.flatMap(({ tools }) => tools));
    const add = (handler: Handler, offered = true) => {
      const { name } = handler.spec;
      this.#entries.set(name, {
        tool: name,
        handler,
        allowed: this.#allows(name) && offered && (kind !== 'side' || handler === skipReply),
        ...this.#rulesFor(name),
      });
    };
    const hasChannels = servers.length > 0;
    add(skipReply);
    add(THINK[settings.sameRoundThinkTextPolicy]);
    add(sleep, kind !== 'ephemeral');
    add(channelList, hasChannels);
    add(channelOpen, hasChannels && kind !== 'fork');
    add(channelHistory, kind === 'fork' && servers.some(({ grant }) => grant.includes('channels.lifecycle')));
    add(channelClose, hasChannels);
    add(channelPublish, hasChannels);
    add(
      channelAcknowledge,
      servers.some(({ grant }) => grant.includes('channels.acknowledge')),
    );
    add(draftsTool);
    add(scheduleTool, kind !== 'ephemeral');
    add(tuneOutTool, hasChannels && kind === 'main' && !settings.forks);
    if (settings.peers.length > 0) add(agentAsk(settings.peers), kind !== 'ephemeral');
    if (settings.codeExecution) add(codeExecution);
    for (const own of settings.tools) add(handlerOf(own));

    for (const server of servers) {
      for (const { destructive, ...spec } of server.tools) {
        const name = offeredName(server.id, spec.name, (taken) => this.#entries.has(taken));
        const named = this.#named(server, spec.name);
        const aliases = [name, `${server.id}--${spec.name}`];
        // A server's own send goes wherever its arguments say, so a fork gets one only by name.
        const isWithheld =
          kind === 'fork' && roleOf(named) === 'send' && !aliases.some((alias) => allowedTools?.includes(alias));
        this.#entries.set(name, {
          ...named,
          destructive,
          handler: serverTool(server, spec, name),
          allowed: this.#allows(...aliases) && !isWithheld && kind !== 'side',
          ...this.#rulesFor(...aliases),
        });
      }
    }

    const allowed = [...this.#entries.values()].flatMap(({ handler, allowed }) => (allowed ? [handler!] : []));
    const isBrief = (name: string) => kind === 'fork' && !allowedTools?.includes(name);
    this.specs = allowed.flatMap(({ spec }) => (isBrief(spec.name) ? specInFork(spec) : spec));
    this.tokens = textTokens(JSON.stringify(this.specs));
    this.scriptTools = [...new Set(['skip_reply', 'think', ...allowed.map(({ spec }) => spec.name)])].filter(
      (name) => name !== 'code_execution',
    );
  }

  /** Entries of `allowedTools` that match no tool. */
  get unmatched(): string[] {
    return [...this.#unmatched];
  }

  /** The tools that their servers mark as destructive, and that no rule keeps from anyone. */
  get unguarded(): string[] {
    return [...this.#entries].flatMap(([name, { destructive, allowed, onlyFor, approval }]) =>
      destructive && allowed && !onlyFor?.length && !approval ? name : [],
    );
  }

  get canSend(): boolean {
    return [...this.#entries.values()].some((entry) => entry.allowed && roleOf(entry) === 'send');
  }

  /** A name that is no tool still counts as what it was meant to be. */
  find(name: string): Entry {
    const entry = this.#entries.get(name);
    if (entry) return entry;
    const allowed = this.settings.allowedTools?.some((pattern) => fits(pattern, name)) ?? true;
    const server = this.servers.find(({ id }) => name.startsWith(`${id}--`));
    return server ? { ...this.#named(server, name.slice(server.id.length + 2)), allowed } : { tool: name, allowed };
  }

  allows(name: string): boolean {
    return this.#entries.get(name)?.allowed === true;
  }

  sendToolsOf(serverId: string): string[] {
    return [...this.#entries].flatMap(([name, entry]) =>
      entry.allowed && entry.serverId === serverId && roleOf(entry) === 'send' ? [name] : [],
    );
  }

  /** The tools by which a script could silence its round. */
  routingTools(settings: ChartSettings): string[] {
    return this.scriptTools.filter((name) => canSilence(this.find(name), settings));
  }

  #named({ id, settings }: Server, tool: string): Pick<Entry, 'tool' | 'serverId' | 'configuredSend'> {
    const configuredSend = settings.sendTools.includes(tool) || settings.sendTools.includes(`${id}--${tool}`);
    return { tool, serverId: id, ...(configuredSend && { configuredSend }) };
  }

  #rulesFor(...aliases: string[]): Pick<Entry, 'onlyFor' | 'approval'> {
    const rules = this.settings.toolRules.filter(({ tools }) => {
      const matching = tools.filter((pattern) => aliases.some((alias) => fits(pattern, alias)));
      for (const pattern of matching) this.idleRules.delete(pattern);
      return matching.length > 0;
    });
    const approving = OF_THE_TURN.includes(aliases[0]!) ? [] : rules.filter(({ approvers }) => approvers);
    const expiresInMs = Math.min(...approving.map((rule) => rule.expiresInMs ?? APPROVAL_MS));
    return {
      onlyFor: rules.flatMap(({ onlyFor }) => (onlyFor ? [onlyFor] : [])),
      ...(approving.length > 0 && {
        approval: { approvers: approving.map(({ approvers }) => approvers!), expiresInMs },
      }),
    };
  }

  #allows(...aliases: string[]): boolean {
    const matching = this.settings.allowedTools?.filter((pattern) => aliases.some((alias) => fits(pattern, alias)));
    for (const pattern of matching ?? []) this.#unmatched.delete(pattern);
    return matching === undefined || matching.length > 0;
  }
}
