import { mayUse } from '../../machines/rules/may-use.ts';
import type { Call } from '../../protocol/events.ts';
import { EXCERPT_CHARS } from '../../protocol/journal.ts';
import type { CallPart } from '../../protocol/messages.ts';
import type { FactPorts } from '../tools/call-site.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { PreparedCall } from './mail.ts';

function refusalOf(allowed: boolean, flaw: CallPart['flaw'], isKnown: boolean, isValid: boolean): Call['refusal'] {
  if (!allowed) return 'not-allowed';
  if (flaw === 'cut-off') return flaw;
  return !isKnown ? 'unknown-tool' : !isValid ? 'invalid' : undefined;
}

/** Checks a call, the model's or a script's. Without `ports` the charts are told nothing of what it would do. */
export function prepareCall(
  toolbox: Toolbox,
  { name, input, flaw }: Omit<CallPart, 'type' | 'id'>,
  position: Pick<Call, 'callId' | 'parent'>,
  people: string[],
  ports: FactPorts | undefined,
): PreparedCall {
  const { handler, allowed, onlyFor = [], approval, ...named } = toolbox.find(name);
  const parsed = handler && !flaw ? handler.parse(input) : undefined;
  const valid = parsed && 'input' in parsed ? parsed : undefined;
  const refusal =
    allowed && !mayUse(onlyFor, people)
      ? 'not-for-them'
      : (refusalOf(allowed, flaw, handler !== undefined, valid !== undefined) ?? (approval && 'needs-approval'));
  // Unreadable arguments might have been a resend.
  const resend = name === 'drafts' && (flaw !== undefined || input.action === 'resend');
  return {
    facts: {
      ...position,
      ...named,
      ...(!refusal && ports && handler!.facts?.(valid!.input, ports)),
      ...(refusal && { refusal }),
      ...(resend && { resend }),
    },
    name,
    people,
    excerpt: JSON.stringify(input).slice(0, EXCERPT_CHARS),
    handler,
    input: valid?.input,
    written: input,
    problem: refusal === 'invalid' && parsed && 'problem' in parsed ? parsed.problem : undefined,
  };
}

/** Collects the texts that one event brings. */
export function newSegments(nextId: () => string): {
  texts: Record<string, string>;
  newSegment: (text: string) => string;
} {
  const texts: Record<string, string> = {};
  const newSegment = (text: string) => {
    const segment = `d${nextId()}`;
    texts[segment] = text;
    return segment;
  };
  return { texts, newSegment };
}

/** What the journal keeps of an event's texts and calls, for people. */
export const wordsOf = (texts: Record<string, string>, calls: PreparedCall[]): Record<string, string> => ({
  ...texts,
  ...Object.fromEntries(calls.map(({ facts, excerpt }) => [`call:${facts.callId}`, excerpt])),
});
