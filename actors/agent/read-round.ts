import { UNSENT } from '../../machines/live-drafts.ts';
import { isCallWrapper, readsEnvelopes, splitEnvelopes } from '../../machines/rules/envelopes.ts';
import type { Resolved } from '../../machines/rules/targets.ts';
import type { RoundPart } from '../../protocol/events.ts';
import { textOf, type AssistantPart } from '../../protocol/messages.ts';
import type { ModelResult } from '../../protocol/model.ts';
import type { Notice } from '../../protocol/records.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { History } from './history.ts';
import type { Mail, PreparedCall } from './mail.ts';
import { newSegments, prepareCall, wordsOf } from './prepare-call.ts';

export interface RoundPorts {
  settings: Pick<ChartSettings, 'proseRouting' | 'toolWrapperProseGuard'>;
  history: Pick<History, 'record' | 'hasCall'>;
  nextId: () => string;
  resolve: (target: string) => Resolved;
  mightSilence: (code: string) => boolean;
}

/** Some models reuse call ids, which providers reject within one request. */
function withUniqueCallIds(written: AssistantPart[], { history, nextId }: RoundPorts): AssistantPart[] {
  const used = new Set<string>();
  return written.map((part) => {
    if (part.type !== 'call') return part;
    const plain = part.id.replace(/[^\w-]/g, '_') || 'call';
    const id = used.has(plain) || history.hasCall(plain) ? `call_${nextId()}` : plain;
    used.add(id);
    return { ...part, id };
  });
}

/**
 * Turns a finished round into what the charts decide by: its texts become references, its envelopes are resolved against
 * the registry as it stands now, and its calls are checked and their scripts read. Nothing is changed.
 */
export function readRound(
  { content: written, usage, finish }: Extract<ModelResult, { ok: true }>,
  toolbox: Toolbox,
  people: string[],
  ports: RoundPorts,
): Mail {
  const { proseRouting, toolWrapperProseGuard } = ports.settings;
  const round = withUniqueCallIds(written, ports);
  const { texts, newSegment } = newSegments(ports.nextId);
  const parts: RoundPart[] = [];
  const calls: PreparedCall[] = [];
  const notices: Notice[] = [];

  function targetOf(target: string): Extract<RoundPart, { type: 'envelope' }>['target'] {
    if (target === 'skip_reply') return { kind: 'private' };
    const resolved = ports.resolve(target);
    if ('place' in resolved) return { kind: 'place', place: resolved.place };
    notices.push({ tag: 'prose-routing', text: resolved.problem });
    return { kind: 'failed' };
  }

  for (const part of round) {
    if (part.type === 'call') {
      calls.push(
        prepareCall(toolbox, part, { callId: calls.length }, people, { newSegment, mightSilence: ports.mightSilence }),
      );
      parts.push({ type: 'call', call: calls.at(-1)!.facts });
    }
    if (part.type !== 'text') continue;
    const whole = { target: null, again: false, body: part.text };
    for (const { target, again, body } of readsEnvelopes(proseRouting)
      ? splitEnvelopes(part.text, proseRouting)
      : [whole]) {
      const text = body.trim();
      const segment = text ? newSegment(text) : null;
      const unsent = text === UNSENT ? 'all' : text.includes(UNSENT) ? 'part' : undefined;
      if (target !== null)
        parts.push({ type: 'envelope', segment, unsent, target: targetOf(target), ...(again && { again }) });
      else if (segment) parts.push({ type: 'segment', segment, unsent });
    }
  }

  const offered = () => toolbox.specs.map(({ name }) => name);
  const wrapper = toolWrapperProseGuard && calls.length === 0 && isCallWrapper(textOf(round), offered());
  return {
    event: {
      type: calls.length > 0 ? 'tool-calls' : 'round-ended',
      roundId: round.length > 0 ? ports.history.record.next : 0,
      parts,
      usage,
      ...(wrapper && { wrapper }),
      ...(finish === 'length' && { truncated: true }),
    },
    words: wordsOf(texts, calls),
    round,
    texts,
    calls,
    notices,
  };
}
