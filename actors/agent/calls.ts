import { inline } from '../../protocol/conversation.ts';
import type { EffectOf } from '../../protocol/effects.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Call } from '../../protocol/events.ts';
import { textOf, type CallPart } from '../../protocol/messages.ts';
import { EXCERPT_CHARS } from '../../protocol/journal.ts';
import type { RoundRecord } from '../../protocol/records.ts';
import { refuse, type CallResult, type CallSite, type Handler } from '../tools/handler.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import { fitResult } from '../../prompt/budget.ts';
import type { Runner } from './agent.ts';

const REFUSALS = {
  'not-allowed': 'You are not allowed to use this tool.',
  'unknown-tool': 'There is no such tool.',
  invalid: 'The arguments are not a JSON object.',
  'cut-off': 'The call was cut off by the token limit.',
  'prose-gone': "This round's text has already been posted, so a send would say it twice. Send in your next round.",
};

/** The script that a call comes from. A background script has no round. */
export interface Caller {
  roundId: number | null;
  callId: number;
  signal: AbortSignal;
}

interface Prepared {
  name: string;
  handler: Handler | undefined;
  input: unknown;
  problem?: string;
  script?: boolean;
  inner?: { signal: AbortSignal; reply(text: string): void };
}

/**
 * The one path of every tool call, the model's or a script's: it is described to the charts, counted and stored, and only
 * then run. Each of the model's gets exactly one result.
 */
export class Calls {
  readonly #prepared = new Map<string, Prepared>();
  #nextCallId = 0;

  constructor(
    private readonly runner: Runner,
    public round: RoundRecord | null,
  ) {}

  beginRound(id: number, calls: CallPart[]): void {
    this.round = calls.length > 0 ? { id, calls: calls.map(({ id, name }) => ({ id, name })) } : null;
    this.#nextCallId = 0;
  }

  /** Checks a call, and keeps what is needed to run it. Its arguments go into `words` for the journal. */
  describe(
    toolbox: Toolbox,
    { name, input, flaw }: Omit<CallPart, 'type' | 'id'>,
    words: Record<string, string>,
    inner?: Caller & Prepared['inner'],
  ): Call {
    const callId = this.#nextCallId++;
    const { handler, allowed, ...named } = toolbox.find(name);
    const parsed = handler && !flaw ? handler.parse(input) : undefined;
    const valid = parsed && 'input' in parsed ? parsed : undefined;
    const refusal = !allowed
      ? 'not-allowed'
      : flaw === 'cut-off'
        ? flaw
        : !handler
          ? 'unknown-tool'
          : !valid
            ? 'invalid'
            : undefined;
    // A background script's call is no round's, so there is nothing for the charts to know.
    const facts = refusal || inner?.roundId === null ? undefined : handler!.facts?.(valid!.input, this.runner, words);
    // Unreadable arguments might have been a resend.
    const resend = name === 'drafts' && (flaw !== undefined || input.action === 'resend');

    words[`call:${callId}`] = JSON.stringify(input).slice(0, EXCERPT_CHARS);
    this.#prepared.set(`${inner ? inner.roundId : this.round?.id} ${callId}`, {
      name,
      handler,
      input: valid?.input,
      problem: refusal === 'invalid' && parsed && 'problem' in parsed ? parsed.problem : undefined,
      script: facts?.script !== undefined,
      inner,
    });
    return {
      callId,
      ...named,
      ...facts,
      ...(refusal && { refusal }),
      ...(resend && { resend }),
      ...(inner && { parent: inner.callId }),
    };
  }

  /** Resolves to what the script gets back. */
  fromScript(caller: Caller, name: string, input: Record<string, unknown>): Promise<string> {
    const { runner, round } = this;
    const { roundId } = caller;
    if (caller.signal.aborted || (roundId !== null && roundId !== round?.id))
      return Promise.resolve('Error: the script has been stopped.');
    const made = roundId === null ? [] : (round!.calls[caller.callId]!.made ??= []);
    const tally = made.find(([tool]) => tool === name);
    if (tally) tally[1]++;
    else made.push([name, 1]);
    return new Promise((reply) => {
      const words = {};
      runner.send(
        {
          type: 'tool-called',
          roundId,
          call: this.describe(runner.toolbox, { name, input }, words, { ...caller, reply }),
        },
        words,
      );
    });
  }

  /** Takes the call now, and returns what runs it after the commit. */
  take({ roundId, callId, refusal }: EffectOf<'run-tool'>): (turnSignal: AbortSignal) => Promise<void> {
    const { runner } = this;
    const key = `${roundId} ${callId}`;
    const call = this.#prepared.get(key)!;
    const { name, inner } = call;
    const turnId = roundId === null ? null : runner.charts.turn!.id;
    const ids = { tool: name, callId: `${runner.seq}.${callId}` };
    this.#prepared.delete(key);

    return async (turnSignal) => {
      const signal = inner?.signal ?? turnSignal;
      if (signal.aborted) return inner?.reply('Error: the script has been stopped.');
      runner.world.traceAgent(runner.id, { type: 'tool:started', ...ids });
      // A subscriber to that trace may have ended the turn.
      const problem = signal.aborted ? 'Its turn had ended.' : refusal && (call.problem ?? REFUSALS[refusal]);
      const result = problem
        ? refuse(`${name} was not run. ${problem}`)
        : await run(call, { runner, signal, turnId, roundId, callId });
      const text = textOf(result.content);
      const isLate = runner.disposed || (roundId !== null && (turnSignal.aborted || roundId !== this.round?.id));
      if (isLate) runner.world.traceAgent(runner.id, { type: 'tool:dropped', ...ids });
      else {
        runner.trace(
          result.isError
            ? { type: 'tool:failed', ...ids, reason: inline(text, 200) }
            : { type: 'tool:completed', ...ids },
        );
        if (roundId !== null) this.#record(roundId, callId, call, result, text);
      }
      inner?.reply(result.isError ? `Error: ${text}` : text);
    };
  }

  /** Closes each call that has no result. It may have taken effect, so it is never run again. */
  interrupt(): void {
    const { round } = this;
    this.round = null;
    for (const [callId, { made }] of round?.calls.entries() ?? []) {
      if (this.runner.history.has(round!.id + 1 + callId)) continue;
      const calls = made
        ? ` The script had called: ${made.map(([tool, times]) => (times > 1 ? `${tool} (${times}×)` : tool)).join(', ')}.`
        : '';
      this.#putResult(
        round!,
        callId,
        refuse(`The call was interrupted, outcome unknown. Check before you repeat it.${calls}`),
      );
    }
  }

  #record(roundId: number, callId: number, call: Prepared, result: CallResult, text: string): void {
    const { runner } = this;
    if (!call.inner) this.#putResult(this.round!, callId, result);
    if (call.script) runner.send({ type: 'script-settled', roundId, callId });
    const outcome = result.doubt ? 'doubt' : result.isError ? 'failed' : 'ok';
    runner.send(
      { type: 'tool-result', roundId, callId, outcome, chosen: result.chosen },
      { [`result:${callId}`]: text.slice(0, EXCERPT_CHARS) },
    );
  }

  #putResult({ id, calls }: RoundRecord, callId: number, result: CallResult): void {
    const { history, prompting, seq } = this.runner;
    const { id: providerId, name } = calls[callId]!;
    history.put(id + 1 + callId, {
      role: 'tool',
      callId: providerId,
      name,
      ...fitResult(result, prompting.budget, calls.length),
      step: seq,
    });
  }
}

async function run({ name, handler, input }: Prepared, site: CallSite): Promise<CallResult> {
  try {
    return await handler!.run(input, site);
  } catch (error) {
    return { ...refuse(`${name} failed: ${messageOf(error)}`), doubt: true };
  }
}
