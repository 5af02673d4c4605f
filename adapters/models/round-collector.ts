import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import type { AssistantPart, CallPart, ProviderData, ReasoningPart, TextPart } from '../../protocol/messages.ts';
import type { ModelResult } from '../../protocol/model.ts';
import { parseJson } from './json-object.ts';

type StreamPart<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

interface OpenCall {
  part: CallPart;
  /** The id that the provider uses, which it may use again. */
  wireId: string;
  hasDeltas: boolean;
  /** Absent until the provider finishes the call. */
  json?: string;
}

/** Gathers the parts of a stream into one round. */
export class RoundCollector {
  readonly #parts: AssistantPart[] = [];
  readonly #calls: OpenCall[] = [];
  readonly #onText: ((delta: string) => void) | undefined;
  /** The block of prose being written, and the id that the provider gave it. It joins the parts once it is not blank. */
  #prose: { id: string; part: TextPart; listed: boolean } | undefined;
  /** Whether prose has been passed on since the last call. */
  #spoke = false;
  #inSummary = false;
  #reasoning: Map<string, ReasoningPart> | undefined;
  #finish: StreamPart<'finish'> | undefined;

  constructor(onText?: (delta: string) => void) {
    this.#onText = onText;
  }

  add(part: LanguageModelV3StreamPart): void {
    switch (part.type) {
      case 'text-delta':
        return this.#inSummary ? undefined : this.#addText(part);
      case 'text-start':
      case 'text-end':
        // Anthropic's own compaction streams its summary as text, but that is no reply.
        this.#inSummary = part.providerMetadata?.anthropic?.type === 'compaction';
        return this.#inSummary ? undefined : this.#addTextData(part);
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.#addReasoning(part);
      case 'tool-input-start':
        if (!part.providerExecuted) attach(this.#startCall(part.id, part.toolName).part, part.providerMetadata);
        return;
      case 'tool-input-delta': {
        const call = this.#openCall(part.id);
        if (call && part.delta) call.hasDeltas = true;
        return;
      }
      case 'tool-call': {
        if (part.providerExecuted) return;
        const call = this.#openCall(part.toolCallId) ?? this.#startCall(part.toolCallId, part.toolName);
        call.json = part.input;
        return attach(call.part, part.providerMetadata);
      }
      case 'finish':
        this.#finish = part;
        return;
      default:
    }
  }

  result(): ModelResult {
    const finish = this.#finish && finishOf(this.#finish.finishReason);
    if (!this.#finish || !finish) {
      return { ok: false, failure: { kind: 'transient', detail: 'The response ended before it was finished.' } };
    }
    // The SDK reports this as the output limit, but here a shorter prompt would let the response finish.
    if (this.#finish.finishReason.raw === 'model_context_window_exceeded') {
      return { ok: false, failure: { kind: 'too-long', detail: 'The context window filled up during the response.' } };
    }
    for (const call of this.#calls) readArguments(call, finish === 'length' && call.part === this.#parts.at(-1));

    const { usage, providerMetadata } = this.#finish;
    this.#keepReasoningFields(providerMetadata);
    return {
      ok: true,
      content: this.#parts.filter((part) => part.type !== 'reasoning' || part.text || part.provider),
      finish,
      usage: {
        inputTokens: usage.inputTokens.total ?? 0,
        outputTokens: usage.outputTokens.total ?? 0,
        cacheReadTokens: usage.inputTokens.cacheRead ?? 0,
        cacheWriteTokens: usage.inputTokens.cacheWrite ?? 0,
      },
    };
  }

  #proseOf(id: string) {
    if (this.#prose?.id !== id) this.#prose = { id, part: { type: 'text', text: '' }, listed: false };
    return this.#prose;
  }

  #addTextData({ type, id, providerMetadata }: StreamPart<'text-start' | 'text-end'>): void {
    if (type === 'text-start' || this.#prose?.id === id) attach(this.#proseOf(id).part, providerMetadata);
  }

  /** Each block is a part. An endpoint that has no blocks keeps one id, even if it reasons in mid-sentence. */
  #addText({ id, delta, providerMetadata }: StreamPart<'text-delta'>): void {
    const prose = this.#proseOf(id);
    attach(prose.part, providerMetadata);
    if (!delta) return;
    prose.part.text += delta;
    const begins = !prose.listed && delta.trim() !== '';
    this.#onText?.(begins && this.#spoke ? `\n\n${delta}` : delta);
    if (!begins) return;
    this.#parts.push(prose.part);
    prose.listed = this.#spoke = true;
  }

  /** What the provider says of the whole response's reasoning is kept on a part, which is made if there is none. */
  #keepReasoningFields({ sayso }: ProviderData = {}): void {
    if (!sayso || this.#parts.length === 0) return;
    const [first, ...later] = this.#parts.filter((part) => part.type === 'reasoning');
    if (first) attach(first, { sayso });
    else this.#parts.unshift({ type: 'reasoning', text: '', provider: { sayso } });
    if (sayso.reasoningContent) for (const part of later) attach(part, { sayso: { reasoningContent: true } });
  }

  #addReasoning(event: StreamPart<`reasoning-${string}`>): void {
    this.#reasoning ??= new Map();
    let part = this.#reasoning.get(event.id);
    if (!part || event.type === 'reasoning-start') {
      part = { type: 'reasoning', text: '' };
      this.#reasoning.set(event.id, part);
      this.#parts.push(part);
    }
    if (event.type === 'reasoning-delta') part.text += event.delta;
    attach(part, event.providerMetadata);
  }

  #openCall(wireId: string): OpenCall | undefined {
    return this.#calls.find((call) => call.wireId === wireId && call.json === undefined);
  }

  #startCall(wireId: string, name: string): OpenCall {
    this.#prose = undefined;
    this.#spoke = false;
    let id = wireId || 'call';
    while (this.#calls.some(({ part }) => part.id === id)) id += `_${this.#calls.length}`;
    const call: OpenCall = { part: { type: 'call', id, name, input: {} }, wireId, hasDeltas: false };
    this.#calls.push(call);
    this.#parts.push(call.part);
    return call;
  }
}

function attach(part: AssistantPart, data: ProviderData | undefined): void {
  if (!data) return;
  const provider = (part.provider ??= {});
  for (const [name, fields] of Object.entries(data)) provider[name] = { ...provider[name], ...fields };
}

function readArguments({ part, json, hasDeltas }: OpenCall, atTokenLimit: boolean): void {
  const input = json?.trim() ? parseJson(json) : {};
  // Providers report a call that was cut before its first argument as one with no arguments.
  const cut = atTokenLimit && (!isRecord(input) || (!hasDeltas && Object.keys(input).length === 0));
  if (json === undefined || cut) part.flaw = 'cut-off';
  else if (isRecord(input)) part.input = input;
  else part.flaw = 'unparsable';
}

function finishOf({ unified, raw }: LanguageModelV3FinishReason): 'stop' | 'length' | 'refusal' | undefined {
  if (unified === 'stop' || unified === 'tool-calls') return 'stop';
  if (unified === 'length') return 'length';
  if (unified === 'content-filter') return 'refusal';
  // `other` with no word from the provider is how the SDK reports a stream that just stopped.
  if (unified !== 'other' || !raw || /error|abort|cancel|resource|timeout/i.test(raw)) return undefined;
  if (/refus|filter|safety|sensitive|prohibited/i.test(raw)) return 'refusal';
  return /length|max_tokens/i.test(raw) ? 'length' : 'stop';
}
