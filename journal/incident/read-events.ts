import { callsOf } from '../../machines/turn/calls.ts';
import {
  isRound,
  type AgentEvent,
  type Call,
  type EventOf,
  type ItemFacts,
  type RoundEvent,
} from '../../protocol/events.ts';
import {
  placeName,
  type IncidentCall,
  type IncidentEvent,
  type IncidentEventWith,
  type IncidentMessage,
} from '../../protocol/incident.ts';
import type { Step } from '../../protocol/journal.ts';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import type { HistoryEntry, Item } from '../../protocol/records.ts';
import { BUILT_IN_NAMES } from '../../protocol/tool-names.ts';
import { nameOfCall } from './outcome.ts';

/** The journal has only the start of a message, of a call's arguments and of a result. These have them whole. */
export interface Kept {
  item(item: number): Item | undefined;
  entry(id: number): HistoryEntry | undefined;
}

const LEFT_OUT: Partial<Record<AgentEvent['type'], string>> = {
  restored: 'a restart',
  stop: 'a stop',
  checkout: 'an undo',
  compacted: 'a compaction',
  'limit-reached': 'earlier spending',
  'script-started': 'a background script',
  'server-away': 'a lost connection',
  'receipt-late': 'a late receipt',
};

const RECEIPTS = {
  'publish-confirmed': 'delivered',
  'publish-deferred': 'refused',
  'publish-failed': 'refused',
  'publish-unknown': 'unknown',
} as const;

const textOf = (parts: Item['content']) =>
  parts.map((part) => (part.type === 'text' ? part.text : `(${part.type})`)).join('\n');

const flawOf = (call: Call | undefined) =>
  call?.refusal === 'unknown-tool' || call?.refusal === 'invalid' ? call.refusal : undefined;

/** Turns steps into what came from outside the host. */
export class EventReader {
  readonly events: IncidentEvent[] = [];
  readonly leftOut = new Set<string>();
  /** When the open request to the model was made. */
  #askedAt: number | undefined;
  readonly #calls = new Map<number | string, { tool: string; since: number; made?: IncidentCall[] }>();
  readonly #places = new Map<string, string>();

  constructor(
    private readonly kept: Kept,
    private readonly start: number,
  ) {}

  read(step: Step): void {
    const { event, effects, words = {} } = step;
    const leftOut = LEFT_OUT[event.type];
    if (leftOut) this.leftOut.add(leftOut);
    for (const call of callsOf(event)) {
      const tool = nameOfCall(call);
      if (call.refusal) this.#calls.delete(call.callId);
      else this.#calls.set(call.callId, { tool, since: step.at });
      const script = call.parent === undefined ? undefined : this.#calls.get(call.parent);
      if (script) (script.made ??= []).push(this.#excerpted(call, words));
    }
    if (this.#askedAt !== undefined && effects.some(({ type }) => type === 'interrupt') && !isRound(event))
      this.#answer(step, { round: [], ending: 'stalled' });
    this.#readEvent(step);
    for (const effect of effects) {
      if (effect.type === 'infer') this.#askedAt = step.at;
      if (effect.type === 'publish' && effect.job.source !== 'program')
        this.#places.set(effect.job.segment, placeName(effect.job.place));
    }
  }

  #readEvent(step: Step): void {
    const { event } = step;
    const at = this.#timeOf(step);
    switch (event.type) {
      case 'admitted': {
        if (event.removed?.length) this.leftOut.add('a replaced or retracted message');
        const heard = event.items.flatMap((facts) => this.#message(facts, step) ?? []);
        if (heard.length > 0) this.events.push({ at, heard });
        return;
      }
      case 'round-ended':
      case 'tool-calls':
        return this.#answer(step, { round: this.#round(event, step), ending: event.truncated && 'truncated' });
      case 'round-refused':
        return this.#answer(step, { round: [], ending: 'refusal' });
      case 'round-failed': {
        const { kind, busy, retryAfterMs } = event.failure;
        return this.#answer(step, { round: [], ending: busy ? 'busy' : kind, retryAfterMs });
      }
      case 'tool-result':
        return this.#result(event, step);
      case 'approval-requested':
        return void this.#calls.set(event.approval, { tool: event.tool, since: step.at });
      case 'approval-answered':
        return void this.events.push({ at, operator: event.approved ? 'approve' : 'deny' });
      case 'publish-confirmed':
      case 'publish-deferred':
      case 'publish-failed':
      case 'publish-unknown': {
        const to = this.#places.get(event.segment);
        const retryAfterMs = event.type === 'publish-deferred' ? event.retryAfterMs : undefined;
        if (to) this.events.push({ at, to, receipt: RECEIPTS[event.type], retryAfterMs });
        return;
      }
      case 'nudge':
      case 'abort':
      case 'pause':
      case 'resume':
      case 'unstick':
        return void this.events.push({ at, operator: event.type });
      default:
    }
  }

  /** The clock may have been set back. */
  #timeOf = ({ at }: Step) => Math.max(at - this.start, this.events.at(-1)?.at ?? 0);

  #timing = (step: Step, since: number) => ({
    at: this.#timeOf(step),
    tookMs: step.at - since > 1000 ? step.at - since : undefined,
  });

  #answer(step: Step, answer: Omit<IncidentEventWith<'round'>, 'at'>): void {
    if (this.#askedAt !== undefined) this.events.push({ ...this.#timing(step, this.#askedAt), ...answer });
    this.#askedAt = undefined;
  }

  #message(facts: ItemFacts, { words }: Step): IncidentMessage | undefined {
    const item = this.kept.item(facts.item);
    const { conversation, messageId, person, tick, serverId: server = item?.source.serverId } = facts;
    if (!server || facts.note) return void this.leftOut.add('a note or a local message');
    const id = person?.slice(server.length + 1);
    const isPush = item?.source.lane === 'push' || conversation?.kind !== 'channel';
    return {
      server,
      channel: conversation?.channelId,
      thread: conversation?.threadId ?? undefined,
      id: messageId ?? undefined,
      author: id === undefined ? undefined : { id, name: item?.author ?? id },
      tags: facts.tags ?? item?.tags ?? [],
      text: item ? textOf(item.content) : (words?.[`item:${facts.item}`] ?? ''),
      push: tick ? 'tick' : isPush ? 'event' : undefined,
    };
  }

  #round(event: RoundEvent, { seq, words = {} }: Step): IncidentEventWith<'round'>['round'] {
    const entry = this.kept.entry(event.roundId);
    if (entry?.role === 'assistant' && entry.step === seq) {
      const calls = callsOf(event);
      return entry.content.flatMap((part): (string | IncidentCall)[] => {
        if (part.type === 'call') return [{ call: part.name, input: part.input, flaw: flawOf(calls.shift()) }];
        return part.type === 'text' ? [part.text] : [];
      });
    }
    if (event.parts.length > 0) this.leftOut.add('the exact text of a round');
    return event.parts.map((part) =>
      part.type === 'call' ? this.#excerpted(part.call, words) : (words[part.segment ?? ''] ?? ''),
    );
  }

  #excerpted = (call: Call, words: Record<string, string>): IncidentCall => ({
    call: nameOfCall(call),
    input: this.#parse(words[`call:${call.callId}`]),
    flaw: flawOf(call),
  });

  #result({ roundId, callId, outcome, approval }: EventOf<'tool-result'>, step: Step): void {
    const call = this.#calls.get(approval ?? callId);
    // The host that plays the incident runs the other built-in tools itself.
    if (!call || (BUILT_IN_NAMES.includes(call.tool) && call.tool !== 'code_execution')) return;
    const entry = roundId === null ? undefined : this.kept.entry(roundId + 1 + callId);
    const isKept = entry?.role === 'tool' && entry.step === step.seq;
    if (outcome === 'doubt') this.leftOut.add('the doubt about a call that gave no result');
    this.events.push({
      ...this.#timing(step, approval ? step.at : call.since),
      tool: call.tool,
      result: isKept ? textOf(entry.content) : (step.words?.[`result:${callId}`] ?? ''),
      failed: outcome === 'failed' || undefined,
      made: call.made,
    });
  }

  #parse(excerpt = ''): Record<string, unknown> {
    try {
      const input: unknown = JSON.parse(excerpt);
      return isRecord(input) ? input : {};
    } catch {
      this.leftOut.add('the long arguments of a call');
      return {};
    }
  }
}
