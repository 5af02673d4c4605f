import { UNSENT } from '../../machines/live-drafts.ts';
import { readsEnvelopes, splitEnvelopes } from '../../machines/rules/envelopes.ts';
import { meansSilence } from '../../machines/rules/speech/markers.ts';
import type { Resolved } from '../../machines/rules/targets.ts';
import { CALL_IN_TEXT, INVENTED } from '../../prompt/notices.ts';
import type { RoundPart } from '../../protocol/events.ts';
import type { AssistantPart } from '../../protocol/messages.ts';
import type { ModelResult } from '../../protocol/model.ts';
import type { Notice } from '../../protocol/records.ts';
import type { ChartSettings } from '../../protocol/snapshot.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { History } from './history.ts';
import type { Mail, PreparedCall } from './mail.ts';
import { newSegments, prepareCall, wordsOf } from './prepare-call.ts';
import { speechOf } from './speech-of.ts';

export interface RoundPorts {
  settings: Pick<ChartSettings, 'proseRouting' | 'toolWrapperProseGuard'>;
  history: Pick<History, 'record' | 'hasCall' | 'messages'>;
  nextId: () => string;
  resolve: (target: string) => Resolved;
  mightSilence: (code: string) => boolean;
}

/** Some models reuse call ids, which providers reject within one request. */
function withUniqueCallIds(written: AssistantPart[], { history, nextId }: RoundPorts): AssistantPart[] {
  const used = new Set<string>();
  return written.map((part) => {
    if (part.type !== 'call') return part;
    const id = used.has(part.id) || history.hasCall(part.id) ? `call_${nextId()}` : part.id;
    used.add(id);
    return { ...part, id };
  });
}

/**
 * Turns a finished round into what the charts decide by: its texts become references, its envelopes are resolved against
 * the registry as it stands now, and its calls are checked and their scripts read. Nothing is changed.
 */
export function readRound(
  { content: written, usage, finish, remedies }: Extract<ModelResult, { ok: true }>,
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

  function addText(run: string): void {
    const whole = { target: null, again: false, body: run };
    for (const { target, again, body } of readsEnvelopes(proseRouting) ? splitEnvelopes(run, proseRouting) : [whole]) {
      const text = body.trim();
      const isSilence = meansSilence(text);
      const segment = text && !isSilence ? newSegment(text) : null;
      const unsent = !segment ? undefined : text === UNSENT ? 'all' : text.includes(UNSENT) ? 'part' : undefined;
      if (target !== null)
        parts.push({ type: 'envelope', segment, unsent, target: targetOf(target), ...(again && { again }) });
      else if (segment) parts.push({ type: 'segment', segment, unsent });
      if (isSilence) parts.push({ type: 'silence', segment: newSegment(text) });
    }
  }

  const { runs, removed, hasCall } = speechOf(round, toolbox.specs, () => ports.history.messages);
  const isInvented = removed.includes('invented-message');
  const factPorts = isInvented ? undefined : { newSegment, mightSilence: ports.mightSilence };
  for (const run of runs) {
    if (typeof run === 'string') addText(run);
    else {
      const call = prepareCall(toolbox, run, { callId: calls.length }, people, factPorts);
      if (isInvented) call.facts.refusal = 'invented-message';
      calls.push(call);
      parts.push({ type: 'call', call: call.facts });
    }
  }
  if (isInvented) notices.push(INVENTED);
  if (hasCall && toolWrapperProseGuard) notices.push(CALL_IN_TEXT);

  return {
    event: {
      type: calls.length > 0 ? 'tool-calls' : 'round-ended',
      roundId: round.length > 0 ? ports.history.record.next : 0,
      parts,
      usage,
      ...(hasCall && { wrapper: true }),
      ...(removed.length > 0 && { removed }),
      ...(remedies && { remedies }),
      ...(finish === 'length' && { truncated: true }),
    },
    words: wordsOf(texts, calls),
    round,
    texts,
    calls,
    notices,
  };
}
