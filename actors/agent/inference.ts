import { inline } from '../../protocol/conversation.ts';
import type { EffectOf } from '../../protocol/effects.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { ModelFailure } from '../../protocol/messages.ts';
import { within } from '../../adapters/clock.ts';
import type { Model } from '../../adapters/models/model.ts';
import { CHARS_PER_TOKEN } from '../../prompt/budget.ts';
import { summarise, type CompactionJob } from '../../prompt/compaction.ts';
import { callHooks, inject, type Injected } from './hooks.ts';
import { clip } from '../../prompt/present.ts';
import { readRound } from './read-round.ts';
import type { Runner } from './agent.ts';

const SUMMARY_SHARE = 0.15;
const MAX_SUMMARY_TOKENS = 4096;
const SUMMARY_REQUEST_SHARE = 0.8;
/** Tokens are only estimated, so a summary that kept to its limit must not be cut. */
const SUMMARY_LEEWAY = 1.5;
const COMPACTION_MS = 10 * 60_000;

/** The agent's requests to its model. Each ends in one event, unless the turn has been interrupted meanwhile. */
export class Inference {
  /** Hooks are called once for each stream. */
  #injected: { streamId: string; injections: Injected | undefined } | undefined;

  constructor(private readonly runner: Runner) {}

  async infer({ streamId, holdTokens }: EffectOf<'infer'>, signal: AbortSignal): Promise<void> {
    const { runner } = this;
    const { definition, prompting } = runner;
    const { servers, settings } = definition;
    for (const { warmingUp } of servers) if (warmingUp) await warmingUp;
    if (runner.scripts?.loading) await runner.scripts.loading;
    if (signal.aborted) return;
    runner.outgoing.announce(streamId);
    if (this.#injected?.streamId !== streamId) {
      const hooked = servers.filter(({ connector }) => connector.hooked);
      const injections = hooked.length > 0 ? await callHooks(runner, hooked, streamId, signal) : undefined;
      if (signal.aborted) return;
      this.#injected = { streamId, injections };
    }

    const held: string[] = [];
    const trace = (text: string) => runner.world.traceTokens(runner.id, streamId, text);
    const { toolbox } = runner;
    const estimated = prompting.tokens;
    const result = await definition.model.infer({
      tools: toolbox.specs,
      maxOutputTokens: settings.maxOutputTokens,
      temperature: settings.temperature,
      signal,
      onText: holdTokens ? (text) => held.push(text) : trace,
      ...inject(runner.system, runner.history.messages, this.#injected.injections),
    });
    if (signal.aborted) return;
    if (!result.ok) return this.#fail(result.failure);

    const { usage } = result;
    prompting.calibrate(estimated, usage.inputTokens);
    runner.outgoing.count(streamId, usage);
    if (result.finish === 'refusal') return runner.send({ type: 'round-refused', usage });
    held.forEach(trace);
    // A subscriber to the tokens may have ended the turn.
    if (signal.aborted) return;
    if (result.finish === 'length') runner.trace({ type: 'inference:truncated', inferenceId: streamId });
    const { event, words } = readRound(runner, toolbox, result);
    runner.send(event, words);
  }

  /** The summary and the new start of the history are staged together, so a crash leaves both or neither. */
  async compact(signal: AbortSignal): Promise<void> {
    const { runner } = this;
    const { history, prompting } = runner;
    if (signal.aborted) return;
    const cut = prompting.cut();
    if (cut) {
      const maxTokens = Math.ceil(Math.min(prompting.budget * SUMMARY_SHARE, MAX_SUMMARY_TOKENS));
      const requestTokens = Math.ceil(Math.min(prompting.budget, prompting.tokens) * SUMMARY_REQUEST_SHARE);
      const summary = await this.#summarise(
        { messages: cut.messages, summary: history.summary, maxTokens, requestTokens },
        signal,
      );
      if (signal.aborted) return;
      if (typeof summary !== 'string') return this.#fail(summary);
      history.compact(cut, clip(summary, maxTokens * CHARS_PER_TOKEN * SUMMARY_LEEWAY));
      runner.briefing.forgetRoute();
      runner.trace({ type: 'context:compacted', messages: cut.messages.length });
    }
    runner.send({ type: 'compacted' });
  }

  async #summarise(
    job: Omit<CompactionJob, 'model' | 'signal'>,
    turnSignal: AbortSignal,
  ): Promise<string | ModelFailure> {
    const { definition, outgoing, world } = this.runner;
    const { id, vendor } = definition.model;
    const infer: Model['infer'] = async (request) => {
      const result = await definition.model.infer(request);
      if (result.ok) outgoing.count(null, result.usage);
      return result;
    };
    const over = new AbortController();
    try {
      const working = (definition.settings.compact ?? summarise)({
        model: { id, vendor, infer },
        signal: over.signal,
        ...job,
      });
      const answer = await within(world.clock, COMPACTION_MS, Promise.all([working]), turnSignal);
      if (!answer) throw new Error('it took too long');
      const [summary] = answer;
      if (typeof summary !== 'string' && typeof summary?.detail !== 'string') throw new Error('it returned no summary');
      return summary;
    } catch (error) {
      return { kind: 'transient', detail: `compaction failed: ${messageOf(error)}` };
    } finally {
      over.abort();
    }
  }

  #fail(failure: ModelFailure): void {
    const compactable = failure.kind === 'too-long' && this.runner.prompting.cut() !== undefined;
    this.runner.send({
      type: 'round-failed',
      failure: { ...failure, detail: inline(failure.detail, 500) },
      compactable,
    });
  }
}
