import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { placeOfRoute, type Chunks, type EffectOf, type Route, type StreamPhase } from '../../protocol/effects.ts';
import type { Usage } from '../../protocol/messages.ts';
import { after, type Cancel } from '../../adapters/clock.ts';
import type { Server } from '../servers/server.ts';
import type { Runner } from './agent.ts';

const TYPING_REFRESH_MS = 7000;
const BETWEEN_MESSAGES = '\n\n';

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

const sum = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
  cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
});

/** What servers and subscribers hear of a turn besides its publishes: chunks, completes, lifecycle and typing. */
export class Outgoing {
  /** Streams begun in this process. `told` has been sent `started`, and so is owed the terminal. */
  readonly #streams = new Map<string, { turnIndex: number; usage: Usage; told: Set<Server> }>();
  #typing: { place: Conversation; cancel: Cancel } | undefined;

  constructor(
    private readonly runner: Runner,
    public usage: Usage,
  ) {}

  started(inferenceId: string): void {
    this.#streams.set(inferenceId, { turnIndex: this.runner.turnIndex, usage: NO_USAGE, told: new Set() });
    this.runner.trace({ type: 'inference:started', inferenceId });
  }

  /** Sends `started` to each server that has not had it. One that connects late gets it before its first chunk. */
  announce(streamId: string): void {
    const stream = this.#streams.get(streamId);
    for (const server of this.runner.definition.servers) {
      if (stream && !stream.told.has(server) && this.#lifecycle(server, streamId, stream.turnIndex, 'started'))
        stream.told.add(server);
    }
  }

  /** A compaction belongs to no stream. */
  count(streamId: string | null, usage: Usage): void {
    const stream = streamId === null ? undefined : this.#streams.get(streamId);
    if (stream) stream.usage = sum(stream.usage, usage);
    this.usage = sum(this.usage, usage);
  }

  ended({ streamId: inferenceId, phase, detail = '' }: EffectOf<'stream-ended'>): void {
    const { runner } = this;
    if (phase === 'completed')
      runner.trace({
        type: 'inference:completed',
        inferenceId,
        usage: this.#streams.get(inferenceId)?.usage ?? NO_USAGE,
      });
    else
      runner.trace(
        phase === 'failed'
          ? { type: 'inference:failed', inferenceId, reason: detail }
          : { type: 'inference:aborted', inferenceId },
      );
  }

  chunk({ streamId, segment, place, index, first, messageId, chunks }: EffectOf<'chunk'>): void {
    const { runner } = this;
    const { serverId, channelId, threadId } = place;
    const text = (first ? '' : BETWEEN_MESSAGES) + runner.speech.words.get(segment)!.text;
    if (chunks !== 'none') {
      runner.world.store.after(() => {
        const connector = runner.definition.server(serverId)?.connector;
        this.announce(streamId);
        if (connector?.can('channels.streaming'))
          connector.notify('channels/outgoing/chunk', {
            index,
            delta: text,
            ...this.#address(streamId, place, chunks),
          });
      });
    }
    runner.trace({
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
    const { runner } = this;
    const { words } = runner.speech;
    const { serverId, channelId, threadId } = place;
    const text = segments.map((segment) => words.get(segment)!.text).join(BETWEEN_MESSAGES);
    for (const segment of segments) words.delete(segment);
    if (chunks !== 'none') {
      runner.world.servers
        .get(serverId)
        ?.owed.owe(runner.id, { content: [{ type: 'text', text }], ...this.#address(streamId, place, chunks) });
    }
    runner.trace({ type: 'inference:published_complete', inferenceId: streamId, serverId, channelId, threadId, text });
  }

  drained({ streamId, phase }: EffectOf<'stream-drained'>): void {
    this.runner.world.store.after(() => this.#terminate(streamId, phase));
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
    if (!place || !this.runner.definition.server(place.serverId)?.grant.includes('channels.typing')) return;
    const refresh = () => {
      this.#tellTyping(place, 'start');
      this.#typing = { place, cancel: after(this.runner.world.clock, TYPING_REFRESH_MS, refresh) };
    };
    refresh();
  }

  #terminate(streamId: string, phase: StreamPhase): void {
    const stream = this.#streams.get(streamId);
    this.#streams.delete(streamId);
    for (const server of stream?.told ?? []) this.#lifecycle(server, streamId, stream!.turnIndex, phase, stream!.usage);
  }

  #tellTyping({ serverId, channelId, threadId }: Conversation, op: 'start' | 'stop'): void {
    const connector = this.runner.definition.server(serverId)?.connector;
    if (connector?.can('channels.typing'))
      connector.notify(
        'channels/typing',
        threadId === null ? { channelId, op } : { channelId, op, metadata: { threadId } },
      );
  }

  #address(inferenceId: string, { channelId }: Conversation, chunks: Chunks) {
    const address = { inferenceId, conversationId: this.runner.conversationId, channelId };
    return chunks === 'named' ? { threadId: null, ...address } : address;
  }

  #lifecycle({ connector }: Server, inferenceId: string, turnIndex: number, phase: string, usage?: Usage): boolean {
    if (!connector.can('inferenceLifecycle')) return false;
    const { conversationId, modelInfo } = this.runner;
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
