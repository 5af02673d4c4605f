import { TRUNCATED } from '../../prompt/notices.ts';
import { inline } from '../../protocol/conversation.ts';
import type { EffectOf, TurnView } from '../../protocol/effects.ts';
import { NO_USAGE, type ModelFailure } from '../../protocol/messages.ts';
import type { Model, ModelRequest } from '../../protocol/model.ts';
import type { ServerSet } from '../servers/server.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { ContextSize } from './context-size.ts';
import { inferWhole } from './finish-reply.ts';
import type { History } from './history.ts';
import { callHooks, inject, type Injected } from './hooks.ts';
import type { Exit, Mail, Sender } from './mail.ts';
import type { Persona } from './outgoing.ts';
import { readRound, type RoundPorts } from './read-round.ts';

interface Ports {
  agent: Persona;
  modelAt(index: number | undefined): Model;
  jitter(): number;
  sampling: Pick<ModelRequest, 'maxOutputTokens' | 'temperature'>;
  system: string;
  toolbox(): Toolbox;
  servers: ServerSet;
  history: History;
  size: ContextSize;
  rounds: RoundPorts;
  sender: Pick<Sender, 'send'>;
  exit: Exit;
  /** Pending while something that a round may need is being loaded. */
  loading(): Promise<void> | undefined;
  /** Someone reads the text as it is written. */
  wantsTokens(): boolean;
  /** Tells the servers that the stream has begun. */
  announce(streamId: string): void;
}

/** `past` is given where a change to the history might help. */
export const failedMail = (
  failure: ModelFailure,
  jitter: number,
  past?: { compactable: boolean; hasPast?: true },
): Mail => ({
  event: {
    type: 'round-failed',
    failure: { ...failure, detail: inline(failure.detail, 500) },
    jitter,
    compactable: false,
    ...past,
  },
});

const CUT_SILENTLY: ModelFailure = {
  kind: 'too-long',
  detail: 'The server counted fewer tokens than were sent, so it had dropped the oldest messages.',
};

/** The agent's requests to its model. Each ends in one event, unless the turn has been interrupted meanwhile. */
export class Inference {
  /** Hooks are called once for each stream. */
  #injected: { streamId: string; injections: Injected | undefined } | undefined;

  constructor(private readonly ports: Ports) {}

  async infer({ streamId, holdTokens, model }: EffectOf<'infer'>, turn: TurnView, signal: AbortSignal): Promise<void> {
    const { ports } = this;
    const { servers, history, size, sender, exit } = ports;
    for (const { warmingUp } of servers.servers) if (warmingUp) await warmingUp;
    if (ports.loading()) await ports.loading();
    if (signal.aborted) return;
    ports.announce(streamId);
    if (this.#injected?.streamId !== streamId) {
      const hooked = servers.servers.filter(({ connector }) => connector.hooked);
      const injections = hooked.length > 0 ? await callHooks(ports, turn, hooked, streamId, signal) : undefined;
      if (signal.aborted) return;
      this.#injected = { streamId, injections };
    }

    const delayed: string[] = [];
    let hasTraced = false;
    const trace = (text: string) => {
      hasTraced = true;
      exit.traceNow({ type: 'inference:tokens', inferenceId: streamId, text });
    };
    const toolbox = ports.toolbox();
    const { injections } = this.#injected;
    size.requesting(model ?? 0);
    const { result, usage, isMarked } = await inferWhole(ports.modelAt(model), {
      tools: toolbox.specs,
      signal,
      onText: !ports.wantsTokens() ? undefined : holdTokens ? (text) => delayed.push(text) : trace,
      ...ports.sampling,
      ...inject(ports.system, history.messages, injections),
    });
    if (signal.aborted) return;
    const spent = usage === NO_USAGE ? undefined : { streamId, usage };
    if (!result.ok) {
      size.refused(result.failure);
      if (hasTraced) exit.trace({ type: 'inference:discarded', inferenceId: streamId });
      return sender.send({ spent, ...this.#failed(result.failure) });
    }

    const { finish } = result;
    // What hooks add and remedies take away makes the provider's counts of two requests incomparable.
    const wasWhole = size.accepted(result.usage.inputTokens, !injections && !result.remedies);
    if (!wasWhole && size.oldRounds()) {
      exit.trace({ type: 'inference:discarded', inferenceId: streamId });
      return sender.send({ spent, ...this.#failed(CUT_SILENTLY) });
    }
    if (finish === 'refusal') {
      exit.trace({ type: 'inference:discarded', inferenceId: streamId });
      return sender.send({ event: { type: 'round-refused', usage }, spent });
    }
    delayed.forEach(trace);
    // A subscriber to the tokens may have ended the turn.
    if (signal.aborted) return;
    if (finish === 'length') exit.trace({ type: 'inference:truncated', inferenceId: streamId });
    const mail = readRound({ ...result, usage }, toolbox, turn.people, ports.rounds);
    if (isMarked) mail.notices!.push(TRUNCATED);
    sender.send({ spent, ...mail });
  }

  #failed(failure: ModelFailure): Mail {
    const { size, history } = this.ports;
    const blamesThePrompt = failure.kind === 'too-long' || failure.kind === 'rejected';
    const past = blamesThePrompt
      ? { compactable: size.oldRounds() !== undefined, hasPast: history.hasPast || undefined }
      : undefined;
    return failedMail(failure, this.ports.jitter(), past);
  }
}
