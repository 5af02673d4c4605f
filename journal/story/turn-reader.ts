import { roleOf } from '../../machines/turn/calls.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { AgentEvent, Call, Job } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { Usage } from '../../protocol/messages.ts';
import { describeEffect } from './describe-effect.ts';
import { describeChanges, describeEvent } from './describe-event.ts';
import { describeEnding, describeRoute, toolName } from './phrases.ts';
import type { CallStory, Moment, RoundStory, SegmentStory, TurnStory } from './story.ts';
import { verdictOnFate, verdictOnReceipt, verdictOnRequest, withDraft } from './verdict.ts';

const USAGE = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens'] as const;

function cutOffBy(event: AgentEvent): NonNullable<CallStory['cutOff']>['by'] {
  if (event.type === 'restored') return event.crashed ? 'crash' : 'stop';
  if (event.type === 'stop' || event.type === 'halt') return 'stop';
  return event.type === 'abort' ? 'abort' : 'round-end';
}

export const startsTurn = ({ effects }: Pick<Step, 'effects'>): boolean =>
  effects.some(({ type }) => type === 'turn-started');

export const endsTurn = ({ effects }: Pick<Step, 'effects'>): boolean =>
  effects.some(({ type }) => type === 'turn-ended');

/** Builds the story of one turn from its agent's steps, one at a time. */
export class TurnReader {
  readonly story: TurnStory;
  #step: Step;

  constructor(first: Step) {
    const started = first.effects.find((effect) => effect.type === 'turn-started');
    if (!started) throw new RangeError(`Step ${first.seq} of ${first.agent} does not start a turn.`);
    this.#step = first;
    this.story = {
      agent: first.agent,
      turnId: started.turnId,
      causes: started.causes,
      started: this.#now,
      routes: [],
      rounds: [],
      segments: [],
      streams: [],
      incidents: [],
      usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
    };
    this.read(first);
  }

  /** The turn has ended, its publishes have settled and its streams have drained. */
  get finished(): boolean {
    const { ended, streams } = this.story;
    return ended !== undefined && !this.#owesSpeech && streams.every(({ drained }) => drained);
  }

  read(step: Step): void {
    this.#step = step;
    if (!this.story.ended) this.#readEvent();
    for (const effect of step.effects) {
      if (!this.story.ended) this.#readDecision(effect);
      this.#readSpeech(effect);
    }
    if (step.words) for (const segment of this.story.segments) segment.text ??= step.words[segment.id];
  }

  get #now(): Moment {
    return { seq: this.#step.seq, at: this.#step.at };
  }

  get #owesSpeech(): boolean {
    return this.story.segments.some(({ fate, place }) => fate === 'pending' && place);
  }

  #readEvent(): void {
    const { event, words } = this.#step;
    switch (event.type) {
      case 'round-ended':
      case 'tool-calls':
        this.#endRound({ outcome: 'ended', roundId: event.roundId }, event.usage);
        for (const change of describeChanges(event)) this.#note(change);
        for (const part of event.parts) {
          if (part.type === 'call') this.#addCall(event.roundId, part.call);
          else if (part.segment !== null) this.#addSegment(part.segment, 'prose');
        }
        return;
      case 'round-refused':
        this.#endRound({ outcome: 'refused' }, event.usage);
        return this.#note(describeEvent(this.#step));
      case 'round-failed':
        this.#endRound({ outcome: 'failed', failure: event.failure });
        return this.#note(describeEvent(this.#step));
      case 'tool-called':
        return this.#addCall(event.roundId, event.call);
      case 'tool-result': {
        const call = this.#call(event.roundId, event.callId);
        if (call) call.result = { ...this.#now, outcome: event.outcome, text: words?.[`result:${event.callId}`] };
        return;
      }
      case 'publish-requested':
        if (event.job.turnId !== this.story.turnId) return;
        return void Object.assign(this.#addSegment(event.job.segment, event.job.source), verdictOnRequest(event.job));
      case 'compacted':
      case 'approval-requested':
      case 'publish-deferred':
      case 'stop':
        return this.#note(describeEvent(this.#step));
      case 'restored':
        this.#interrupt();
        return this.#note(describeEvent(this.#step));
      default:
    }
  }

  #readDecision(effect: Effect): void {
    const { story } = this;
    switch (effect.type) {
      case 'route':
        return void story.routes.push({ ...this.#now, route: effect.route, text: describeRoute(effect.route) });
      case 'infer':
        return void story.rounds.push({ streamId: effect.streamId, outcome: 'running', started: this.#now, calls: [] });
      case 'interrupt':
        return this.#interrupt();
      case 'call-ended':
        return effect.outcome === 'interrupted' ? this.#cutOff(this.#call(effect.roundId, effect.callId)) : undefined;
      case 'run-tool': {
        const call = this.#call(effect.roundId, effect.callId);
        if (call) call.refusal = effect.refusal;
        return;
      }
      case 'fate': {
        const segment = this.#pending(effect.segment);
        const verdict = verdictOnFate(effect, story);
        if (segment) Object.assign(segment, verdict, verdict.fate !== 'pending' && { settled: this.#now });
        return;
      }
      case 'mask':
      case 'undo-remedies':
      case 'rewind':
        return this.#note(describeEffect(effect));
      case 'turn-ended':
        story.ended = { ...this.#now, ending: effect.ending, text: describeEnding(effect.ending) };
        return;
      default:
    }
  }

  /** Publishes, drafts and streams outlive their turn, so these effects come mixed with other turns'. */
  #readSpeech(effect: Effect): void {
    const { story } = this;
    if (effect.type === 'settled') {
      const segment = effect.job.turnId === story.turnId ? this.#pending(effect.job.segment) : undefined;
      if (segment) Object.assign(segment, verdictOnReceipt(effect, segment.cause), { settled: this.#now });
    } else if (effect.type === 'draft') {
      for (const segment of story.segments) {
        const now = withDraft(segment, effect);
        Object.assign(segment, now, now.fate !== segment.fate && { settled: this.#now });
      }
    } else if (effect.type === 'stream-started') {
      const { event } = this.#step;
      const forQueuedProse = event.type === 'restored' && event.streamId === effect.streamId;
      if (forQueuedProse ? this.#owesSpeech : !story.ended) {
        story.streams.push({ id: effect.streamId, started: this.#now, chunks: [], completes: [] });
      }
    } else if ('streamId' in effect) {
      const stream = story.streams.find(({ id }) => id === effect.streamId);
      if (!stream) return;
      if (effect.type === 'chunk') stream.chunks.push({ ...this.#now, ...effect });
      if (effect.type === 'complete') stream.completes.push({ ...this.#now, ...effect });
      if (effect.type === 'stream-ended') stream.ended ??= { ...this.#now, phase: effect.phase, detail: effect.detail };
      if (effect.type === 'stream-drained') stream.drained = this.#now;
    }
  }

  #note(text: string): void {
    this.story.incidents.push({ ...this.#now, text });
  }

  #interrupt(): void {
    this.#endRound({ outcome: 'interrupted' });
    for (const { calls } of this.story.rounds) for (const call of calls) this.#cutOff(call);
  }

  #cutOff(call: CallStory | undefined): void {
    if (call && !call.result && !call.refusal) call.cutOff ??= { ...this.#now, by: cutOffBy(this.#step.event) };
  }

  #endRound(how: Partial<RoundStory>, usage?: Usage): void {
    const round = this.story.rounds.at(-1);
    if (round?.outcome !== 'running') return;
    Object.assign(round, how, { ended: this.#now, usage });
    for (const key of USAGE) this.story.usage[key] += usage?.[key] ?? 0;
  }

  #round(roundId: number | null): RoundStory | undefined {
    return this.story.rounds.findLast((round) => round.roundId === roundId);
  }

  #call(roundId: number | null, callId: number) {
    return this.#round(roundId)?.calls.find((call) => call.callId === callId);
  }

  #addCall(roundId: number | null, call: Call): void {
    const round = this.#round(roundId);
    if (!round) return;
    const { callId, parent, announcement } = call;
    const input = this.#step.words?.[`call:${callId}`];
    round.calls.push({
      callId,
      name: toolName(call),
      isSend: roleOf(call) === 'send',
      parent,
      input,
      called: this.#now,
    });
    if (announcement !== undefined && !call.refusal) this.#addSegment(announcement, 'announcement');
  }

  #addSegment(id: string, source: Job['source']): SegmentStory {
    const { rounds, segments } = this.story;
    const cause = "its round's calls have not all returned";
    segments.push({ id, source, round: rounds.length - 1, written: this.#now, fate: 'pending', cause });
    return segments.at(-1)!;
  }

  /** A resent draft keeps its id, so one id can stand in a turn twice. */
  #pending(id: string): SegmentStory | undefined {
    return this.story.segments.findLast((segment) => segment.id === id && segment.fate === 'pending');
  }
}

/**
 * Tells the turn that the first of one agent's `steps` starts. Later turns are ignored, but this turn's publishes and
 * streams are followed to their end.
 */
export function readTurn([first, ...rest]: Step[]): TurnStory {
  if (!first) throw new RangeError('A turn has at least one step.');
  const reader = new TurnReader(first);
  for (const step of rest) reader.read(step);
  return reader.story;
}
