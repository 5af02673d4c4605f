import { after, type Cancel, type Clock } from '../../adapters/clock.ts';
import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { placeOfRoute, type Chunks, type EffectOf, type Route, type StreamPhase } from '../../protocol/effects.ts';
import { addUsage, NO_USAGE, type Usage } from '../../protocol/messages.ts';
import type { ModelInfo } from '../../protocol/model.ts';
import type { OwedCompletes } from '../servers/owed-completes.ts';
import type { Server, ServerSet } from '../servers/server.ts';
import type { Exit } from './mail.ts';
import type { Segments } from './segments.ts';

/** How servers know the agent. */
export interface Persona {
  id: string;
  conversationId: string;
  modelInfo: ModelInfo;
  turnIndex(): number;
}

interface Ports {
  agent: Persona;
  exit: Exit;
  servers: ServerSet;
  segments: Segments;
  clock: Clock;
  /** Also for a server that the agent no longer uses. */
  owedTo(serverId: string): OwedCompletes | undefined;
}

const TYPING_REFRESH_MS = 7000;
const BETWEEN_MESSAGES = '\n\n';

/** What servers and subscribers hear of a turn besides its publishes: chunks, completes, lifecycle and typing. */
export class Outgoing {
  /** Streams begun in this process. `told` has been sent `started`, and so is owed the terminal. */
  readonly #streams = new Map<string, { turnIndex: number; usage: Usage; told: Set<Server> }>();
  #typing: { place: Conversation; cancel: Cancel } | undefined;

  constructor(
    private readonly ports: Ports,
    public usage: Usage,
  ) {}

  started(inferenceId: string): void {
    this.#streams.set(inferenceId, { turnIndex: this.ports.agent.turnIndex(), usage: NO_USAGE, told: new Set() });
    this.ports.exit.trace({ type: 'inference:started', inferenceId });
  }

  /** Sends `started` to each server that has not had it. One that connects late gets it before its first chunk. */
  announce(streamId: string): void {
    const stream = this.#streams.get(streamId);
    for (const server of this.ports.servers.servers) {
      if (stream && !stream.told.has(server) && this.#lifecycle(server, streamId, stream.turnIndex, 'started'))
        stream.told.add(server);
    }
  }

  /** A compaction belongs to no stream. */
  count(streamId: string | null, usage: Usage): void {
    const stream = streamId === null ? undefined : this.#streams.get(streamId);
    if (stream) stream.usage = addUsage(stream.usage, usage);
    this.usage = addUsage(this.usage, usage);
  }

  ended({ streamId: inferenceId, phase, detail = '' }: EffectOf<'stream-ended'>): void {
    const { exit } = this.ports;
    if (phase === 'completed')
      exit.trace({
        type: 'inference:completed',
        inferenceId,
        usage: this.#streams.get(inferenceId)?.usage ?? NO_USAGE,
      });
    else
      exit.trace(
        phase === 'failed'
          ? { type: 'inference:failed', inferenceId, reason: detail }
          : { type: 'inference:aborted', inferenceId },
      );
  }

  chunk({ streamId, segment, place, index, first, messageId, chunks }: EffectOf<'chunk'>): void {
    const { exit } = this.ports;
    const { serverId, channelId, threadId } = place;
    const text = (first ? '' : BETWEEN_MESSAGES) + this.ports.segments.get(segment)!;
    if (chunks !== 'none') {
      exit.evenIfGone(() => {
        const connector = this.ports.servers.server(serverId)?.connector;
        this.announce(streamId);
        if (connector?.can('channels.streaming'))
          connector.notify('channels/outgoing/chunk', {
            index,
            delta: text,
            ...this.#address(streamId, place, chunks),
          });
      });
    }
    exit.trace({
      type: 'inference:published',
      inferenceId: streamId,
      serverId,
      channelId,
      threadId,
      index,
      text,
      messageId: messageId ?? undefined,
    });
  }

  complete({ streamId, place, segments, chunks }: EffectOf<'complete'>): void {
    const { exit, agent, segments: texts } = this.ports;
    const { serverId, channelId, threadId } = place;
    const text = segments.map((segment) => texts.get(segment)).join(BETWEEN_MESSAGES);
    for (const segment of segments) texts.delete(segment);
    if (chunks !== 'none') {
      this.ports
        .owedTo(serverId)
        ?.owe(agent.id, { content: [{ type: 'text', text }], ...this.#address(streamId, place, chunks) });
    }
    exit.trace({ type: 'inference:published_complete', inferenceId: streamId, serverId, channelId, threadId, text });
  }

  drained({ streamId, phase }: EffectOf<'stream-drained'>): void {
    this.ports.exit.evenIfGone(() => this.#terminate(streamId, phase));
  }

  dispose(): void {
    this.type(undefined);
    for (const streamId of this.#streams.keys()) this.#terminate(streamId, 'aborted');
  }

  /** Shows typing on the route's channel, and nowhere else. */
  type(route: Route | undefined): void {
    const routed = placeOfRoute(route)?.conversation;
    const place = routed?.kind === 'channel' ? routed : null;
    if (sameConversation(place, this.#typing?.place ?? null)) return;
    if (this.#typing) {
      this.#typing.cancel();
      this.#tellTyping(this.#typing.place, 'stop');
      this.#typing = undefined;
    }
    if (!place || !this.ports.servers.server(place.serverId)?.grant.includes('channels.typing')) return;
    const refresh = () => {
      this.#tellTyping(place, 'start');
      this.#typing = { place, cancel: after(this.ports.clock, TYPING_REFRESH_MS, refresh) };
    };
    refresh();
  }

  #terminate(streamId: string, phase: StreamPhase): void {
    const stream = this.#streams.get(streamId);
    this.#streams.delete(streamId);
    for (const server of stream?.told ?? []) this.#lifecycle(server, streamId, stream!.turnIndex, phase, stream!.usage);
  }

  #tellTyping({ serverId, channelId, threadId }: Conversation, op: 'start' | 'stop'): void {
    const connector = this.ports.servers.server(serverId)?.connector;
    if (connector?.can('channels.typing'))
      connector.notify(
        'channels/typing',
        threadId === null ? { channelId, op } : { channelId, op, metadata: { threadId } },
      );
  }

  #address(inferenceId: string, { channelId }: Conversation, chunks: Chunks) {
    const address = { inferenceId, conversationId: this.ports.agent.conversationId, channelId };
    return chunks === 'named' ? { threadId: null, ...address } : address;
  }

  #lifecycle({ connector }: Server, inferenceId: string, turnIndex: number, phase: string, usage?: Usage): boolean {
    if (!connector.can('inferenceLifecycle')) return false;
    const { conversationId, modelInfo } = this.ports.agent;
    return connector.notify('inference/lifecycle', {
      inferenceId,
      conversationId,
      turnIndex,
      phase,
      ...(connector.can('modelInfo') && { model: modelInfo }),
      ...(usage &&
        phase === 'completed' && { usage: { inputTokens: usage.inputTokens, outputTokens: usage.outputTokens } }),
    });
  }
}
