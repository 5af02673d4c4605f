import type { Attributes, Context, Span, Tracer } from '@opentelemetry/api';
import type { Subscription } from 'rxjs';
import { callsOf } from '../../machines/turn/calls.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import type { Effect } from '../../protocol/effects.ts';
import { isRound, type AgentEvent } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { Host } from './host.ts';

type Api = typeof import('@opentelemetry/api');

/** The providers whose well-known name in the GenAI conventions is not the one that the AI SDK uses. */
const PROVIDER_NAMES: Partial<Record<string, string>> = {
  google: 'gcp.gen_ai',
  vertex: 'gcp.vertex_ai',
  azure: 'azure.ai.openai',
  'amazon-bedrock': 'aws.bedrock',
  bedrock: 'aws.bedrock',
  mistral: 'mistral_ai',
  xai: 'x_ai',
};

/** One agent's open spans, by `turn`, `model`, `tool <round> <call>` and `publish <segment>`. */
class Spans {
  readonly open = new Map<string, Span>();
  /** The latest turn. It is kept after its end, since its publishes may still be queued. */
  #turn: { id: string; context: Context } | undefined;
  #at = 0;

  constructor(
    private readonly api: Api,
    private readonly tracer: Tracer,
    private readonly agent: string,
    private readonly models: ReturnType<Host['modelsOf']>,
  ) {}

  step({ at, event, effects }: Step): void {
    this.#at = at;
    this.#event(event);
    for (const effect of effects) this.#effect(effect, event);
  }

  /** Ends what is open, newest first, at the time of the last step. */
  abandon(): void {
    for (const key of [...this.open.keys()].reverse()) this.#end(key, 'interrupted');
  }

  #event(event: AgentEvent): void {
    if (isRound(event) || event.type === 'round-refused') {
      const usage = {
        'gen_ai.usage.input_tokens': event.usage.inputTokens,
        'gen_ai.usage.output_tokens': event.usage.outputTokens,
      };
      this.#end('model', event.type === 'round-refused' ? 'refused' : undefined, usage);
    } else if (event.type === 'round-failed') this.#end('model', event.failure.kind);
    else if (event.type === 'compacted') this.#end('model');
    else if (event.type === 'tool-result')
      this.#end(`tool ${event.roundId} ${event.callId}`, event.outcome === 'ok' ? undefined : event.outcome);
  }

  #effect(effect: Effect, event: AgentEvent): void {
    switch (effect.type) {
      case 'turn-started': {
        const attributes = {
          'gen_ai.operation.name': 'invoke_agent',
          ...this.#model(),
          'sayso.turn.id': effect.turnId,
          'sayso.turn.causes': effect.causes,
        };
        const span = this.#start('turn', `invoke_agent ${this.agent}`, attributes, 'root');
        this.#turn = { id: effect.turnId, context: this.api.trace.setSpan(this.api.ROOT_CONTEXT, span) };
        return;
      }
      case 'infer': {
        const model = this.#model(effect.model);
        const attributes = { 'gen_ai.operation.name': 'chat', ...model, 'sayso.inference.id': effect.streamId };
        return void this.#start('model', `chat ${model['gen_ai.request.model'] ?? ''}`.trimEnd(), attributes);
      }
      case 'compact':
        return void this.#start('model', 'compact', this.#model(effect.model));
      case 'run-tool': {
        const call = callsOf(event).find(({ callId }) => callId === effect.callId);
        if (!call || effect.roundId === null) return;
        // The name of a tool that does not exist is the model's own text.
        const name = call.refusal
          ? '(refused)'
          : call.serverId === undefined
            ? call.tool
            : `${call.serverId}--${call.tool}`;
        const attributes = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': name };
        return void this.#start(`tool ${effect.roundId} ${effect.callId}`, `execute_tool ${name}`, attributes);
      }
      case 'publish': {
        const { segment, place, source, turnId } = effect.job;
        if (this.open.has(`publish ${segment}`)) return;
        const attributes = { 'sayso.server.id': place.serverId, 'sayso.publish.source': source };
        return void this.#start(
          `publish ${segment}`,
          'publish',
          attributes,
          turnId === this.#turn?.id ? 'turn' : 'root',
        );
      }
      case 'settled':
        return this.#end(`publish ${effect.job.segment}`, effect.outcome === 'delivered' ? undefined : effect.outcome);
      case 'interrupt':
        return this.#endWork();
      case 'turn-ended': {
        const { kind } = effect.ending;
        this.#endWork();
        return this.#end('turn', kind === 'failed' || kind === 'refused' ? kind : undefined, {
          'sayso.turn.ending': kind,
        });
      }
      default:
    }
  }

  #model(index = 0) {
    const model = this.models[index];
    if (!model) return {};
    return { 'gen_ai.provider.name': PROVIDER_NAMES[model.vendor] ?? model.vendor, 'gen_ai.request.model': model.id };
  }

  #endWork(): void {
    for (const key of this.open.keys()) if (key === 'model' || key.startsWith('tool ')) this.#end(key, 'interrupted');
  }

  #start(key: string, name: string, attributes: Attributes, under: 'turn' | 'root' = 'turn'): Span {
    this.#end(key, 'interrupted');
    const { CLIENT, INTERNAL } = this.api.SpanKind;
    const options = {
      kind: attributes['gen_ai.operation.name'] === 'chat' ? CLIENT : INTERNAL,
      startTime: new Date(this.#at),
      attributes: { 'gen_ai.agent.name': this.agent, ...attributes },
    };
    const parent = under === 'turn' ? this.#turn?.context : undefined;
    const span = this.tracer.startSpan(name, options, parent ?? this.api.ROOT_CONTEXT);
    this.open.set(key, span);
    return span;
  }

  #end(key: string, error?: string, attributes: Attributes = {}): void {
    const span = this.open.get(key)?.setAttributes(attributes);
    this.open.delete(key);
    if (error) span?.setAttribute('error.type', error).setStatus({ code: this.api.SpanStatusCode.ERROR });
    span?.end(new Date(this.#at));
  }
}

/**
 * Reports each turn as an OpenTelemetry span, with a child for each model call, tool call and publish. They are made from
 * the journal's steps, and hold no message text, argument, channel or error message. The default is the global tracer.
 */
export async function recordSpans(
  host: Pick<Host, 'steps$'> & Partial<Pick<Host, 'modelsOf'>>,
  tracer?: Tracer,
): Promise<Subscription> {
  const api = await import('@opentelemetry/api');
  const using = tracer ?? api.trace.getTracer('sayso');
  const agents = new Map<string, Spans>();
  const subscription = host.steps$.subscribe((step) => {
    // A fork's own name holds its channel.
    const name = familyOf(step.agent);
    const spans = agents.get(step.agent) ?? new Spans(api, using, name, host.modelsOf?.(name) ?? []);
    spans.step(step);
    if (spans.open.size > 0) agents.set(step.agent, spans);
    else agents.delete(step.agent);
  });
  subscription.add(() => {
    for (const spans of agents.values()) spans.abandon();
  });
  return subscription;
}
