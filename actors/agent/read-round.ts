import { isCallWrapper, readsEnvelopes, splitEnvelopes } from '../../machines/rules/envelopes.ts';
import type { EventOf, RoundPart } from '../../protocol/events.ts';
import { textOf } from '../../protocol/messages.ts';
import type { ModelResult } from '../../adapters/models/model.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { Runner } from './agent.ts';

type Target = Extract<RoundPart, { type: 'envelope' }>['target'];

function resolve({ reach, briefing }: Runner, target: string): Target {
  if (target === 'skip_reply') return { kind: 'private' };
  const resolved = reach.target(target);
  if ('place' in resolved) return { kind: 'place', place: resolved.place };
  briefing.add('prose-routing', resolved.problem);
  return { kind: 'failed' };
}

/**
 * Stores a finished round, and turns it into what the charts decide by: its words become references, its envelopes are
 * resolved against the registry as it stands now, and its calls are checked and their scripts read.
 */
export function readRound(
  runner: Runner,
  toolbox: Toolbox,
  { content: written, usage, finish }: Extract<ModelResult, { ok: true }>,
): { event: EventOf<'round-ended'>; words: Record<string, string> } {
  const { history, calls, speech } = runner;
  const { proseRouting, toolWrapperProseGuard } = runner.charts.settings;
  const content = written.map((part) => (part.type === 'call' ? { ...part, id: history.uniqueCallId(part.id) } : part));
  const made = content.filter((part) => part.type === 'call');
  const roundId =
    content.length > 0 ? history.append({ role: 'assistant', content, step: runner.seq + 1 }, made.length) : 0;
  calls.beginRound(roundId, made);

  const parts: RoundPart[] = [];
  const words: Record<string, string> = {};
  const keep = (raw: string) => {
    const text = raw.trim();
    if (!text) return null;
    const segment = speech.keep({ text });
    words[segment] = text;
    return segment;
  };
  for (const part of content) {
    if (part.type === 'call') parts.push({ type: 'call', call: calls.describe(toolbox, part, words) });
    if (part.type !== 'text') continue;

    for (const { target, again, body } of readsEnvelopes(proseRouting)
      ? splitEnvelopes(part.text, proseRouting)
      : [{ target: null, again: false, body: part.text }]) {
      const segment = keep(body);
      if (target !== null)
        parts.push({ type: 'envelope', segment, target: resolve(runner, target), ...(again && { again }) });
      else if (segment) parts.push({ type: 'segment', segment });
    }
  }
  const wrapper =
    toolWrapperProseGuard &&
    made.length === 0 &&
    isCallWrapper(
      textOf(content),
      toolbox.specs.map(({ name }) => name),
    );
  return {
    event: {
      type: 'round-ended',
      roundId,
      parts,
      usage,
      ...(wrapper && { wrapper }),
      ...(finish === 'length' && { truncated: true }),
    },
    words,
  };
}
