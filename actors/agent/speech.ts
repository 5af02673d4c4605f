import { flawOf } from '../../machines/live-drafts.ts';
import { bounceNotice, describePost, failureNotice } from '../../prompt/notices.ts';
import { programPostNotice } from '../../prompt/program.ts';
import { isPeerSurface, sameConversation, type Conversation } from '../../protocol/conversation.ts';
import type { EffectOf, Outcome } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { Draft, Receipt } from '../../protocol/operator.ts';
import type { ToolReceipt } from '../tools/call-site.ts';
import type { Askers } from './askers.ts';
import type { Briefing } from './briefing.ts';
import type { History } from './history.ts';
import type { Exit, Occasion, Sender } from './mail.ts';
import type { Peers } from './peers.ts';
import { newSegments } from './prepare-call.ts';
import type { Segments } from './segments.ts';
import { REPEATED, type SendGuard } from './send-guard.ts';

type Report = Outcome & Pick<Receipt, 'draftId' | 'parts'> & Pick<ToolReceipt, 'isQueued'>;

const QUEUED = { outcome: 'unknown', detail: 'it is still queued', isQueued: true } as const;

interface Ports {
  hasHome: boolean;
  sender: Sender;
  exit: Exit;
  segments: Segments;
  briefing: Briefing;
  history: Pick<History, 'noteSend'>;
  askers: Pick<Askers, 'hear' | 'drafted'>;
  peers: Pick<Peers, 'hear'>;
  guard: Pick<SendGuard, 'isNew' | 'failed'>;
  queued: () => Job[];
  draftOf(id: string): Draft | undefined;
  relabel(place: Conversation): Conversation;
  nextId: () => string;
  posted(place: Conversation, messageId: string | null, text: string): void;
}

/** Tells the model, the subscribers and any waiting caller what has become of each segment. */
export class Speech {
  /** The tools and operators that wait for a publish, by its segment. */
  readonly #waiting = new Map<string, (report: Report) => void>();

  constructor(private readonly ports: Ports) {}

  /** Queues a tool's publish or a resend, and resolves once its outcome is on disk. */
  publish(text: string, job: Omit<Job, 'segment' | 'streamId'>): Promise<Receipt & Report> {
    const { sender, exit, nextId } = this.ports;
    const { place } = job;
    if (exit.isGone) return Promise.resolve({ outcome: 'failed', detail: 'the host is stopping', place });
    if (job.source === 'tool' && job.turnId !== null && !this.ports.guard.isNew(place, text))
      return Promise.resolve({ outcome: 'failed', detail: REPEATED, place });
    if (job.source === 'tool' && !job.files && this.#isQueued(place, text))
      return Promise.resolve({ ...QUEUED, place });
    const { texts, newSegment } = newSegments(nextId);
    const segment = newSegment(text);
    return new Promise((resolve) => {
      this.#waiting.set(segment, (report) => resolve({ ...report, place: this.ports.relabel(place) }));
      sender.send({
        event: { type: 'publish-requested', job: { segment, streamId: null, ...job } },
        words: texts,
        texts,
      });
    });
  }

  decided({ segment, fate, via, draftId, carries }: EffectOf<'fate'>, { seq }: Occasion): void {
    const { segments, briefing, history, askers, exit } = this.ports;
    const text = segments.get(segment)!;
    if (fate.kind === 'post') this.ports.guard.isNew(fate.place, text);
    if (fate.kind === 'post') history.noteSend(segment, describePost(text, fate.place), seq);
    if (fate.kind === 'post' && fate.place.kind !== 'surface') return briefing.note({ segment, fate });

    segments.delete(segment);
    if (fate.kind === 'post') {
      briefing.note({ segment, fate, delivered: true });
      if (isPeerSurface(fate.place)) return this.ports.peers.hear(fate.place, text);
      exit.trace({ type: 'surface:reply', surface: fate.place.channelId, text });
      askers.hear(fate.place, text);
    } else if (fate.kind !== 'draft') {
      briefing.note({ segment, fate });
      exit.trace({ type: 'prose:withheld', cause: fate.cause });
    } else if (draftId === undefined) briefing.add({ tag: 'prose-routing', text: `${flawOf(carries)}.` });
    else {
      briefing.note({ segment, fate, draftId, ...((fate.quiet ?? fate.reason === 'bounced') && { told: true }) });
      if (fate.reason === 'ambiguous') askers.drafted(draftId);
      if (fate.reason === 'bounced') briefing.add(bounceNotice(draftId, via === 'envelope'));
    }
  }

  partPosted({ job, part, messageId }: EffectOf<'part-posted'>, { mail }: Occasion): void {
    const { segments } = this.ports;
    const place = this.ports.relabel(job.place);
    const { part: text, rest } = mail.split!;
    segments.set(job.segment, rest);
    // Its stream needs the text, for its chunk and its complete.
    if (part && job.streamId) segments.set(part, text);
    if (!job.line) this.ports.posted(place, messageId, text);
    if (job.source === 'prose' || job.source === 'announcement') this.#traceRouted(place, messageId);
  }

  settled({ type, job, ...outcome }: EffectOf<'settled'>, { seq, turn }: Occasion): void {
    const { segments, briefing, exit } = this.ports;
    const report: Report = job.parts ? { ...outcome, parts: job.parts } : outcome;
    const { segment, source, streamId } = job;
    const place = this.ports.relabel(job.place);
    const text = segments.get(segment) ?? '';
    // An approval request is recorded as a post, so that a thread under it can be shown its parent.
    if (job.approval) {
      if (report.outcome === 'delivered') this.ports.posted(place, report.messageId, text);
      return segments.delete(segment);
    }
    if (job.line) {
      const { serverId, channelId, threadId } = place;
      if (job.parts) segments.delete(segment);
      if (report.outcome !== 'failed')
        exit.trace({ type: 'question:apologised', line: job.line, serverId, channelId, threadId });
      return;
    }
    // A post in doubt is released too: the publisher refuses to repeat its draft, and says what to do instead.
    if (report.outcome !== 'delivered' && !job.parts) this.ports.guard.failed(place, text);
    if (report.outcome !== 'failed')
      this.ports.posted(place, report.outcome === 'delivered' ? report.messageId : null, text);
    if (job.promised && job.call && report.outcome === 'failed' && !job.parts)
      this.ports.history.noteSend(job.call, undefined, seq);
    if (source === 'program' && report.outcome === 'delivered') briefing.add(programPostNotice(text, place));
    // A stream still needs the text, for its chunk and its complete.
    if (report.outcome !== 'delivered' || !streamId) segments.delete(segment);
    if (source === 'prose' || source === 'announcement') this.#proseSettled(segment, place, report, seq);

    const waiting = this.#waiting.get(segment);
    if (waiting) exit.evenIfGone(() => this.#waiting.delete(segment) && waiting(report));
    const toolTellsOfIt = waiting !== undefined && job.turnId === (turn?.id ?? null);
    if (report.outcome === 'delivered' || toolTellsOfIt) return;

    // A notice with a `draftId` is dropped once that draft closes. One about a bad `{{unsent}}` must not be.
    const isFlawed = flawOf(job.carries) !== undefined;
    const draft =
      report.draftId && (!isFlawed || report.draftId === segment) ? this.ports.draftOf(report.draftId) : undefined;
    briefing.add({
      tag: 'send-failed',
      text: failureNotice({ ...report, place }, draft, this.ports.hasHome),
      draftId: isFlawed ? undefined : draft?.id,
    });
  }

  /** Lets the tool that waits for this job go on without its outcome. */
  promised({ segment }: Job): void {
    this.ports.exit.afterCommit(() => {
      this.#waiting.get(segment)?.(QUEUED);
      this.#waiting.delete(segment);
    });
  }

  /** The agent is leaving memory. Whatever is still queued or attempted is settled when it is rebuilt. */
  abandon(): void {
    for (const resolve of this.#waiting.values())
      resolve({ outcome: 'unknown', detail: 'the host stopped before the outcome was recorded' });
    this.#waiting.clear();
  }

  /** An earlier call's post can outlive that call, as at a restart, and the model may then ask for it again. */
  #isQueued(place: Conversation, text: string): boolean {
    return this.ports.queued().some(({ source, segment, parts, ...job }) => {
      const isOrphan = (source === 'tool' || source === 'resend') && !this.#waiting.has(segment);
      const rest = isOrphan && sameConversation(job.place, place) && this.ports.segments.get(segment);
      return Boolean(rest && (parts ? text.endsWith(rest) : text === rest));
    });
  }

  #traceRouted({ serverId, channelId, threadId }: Conversation, messageId: string | null): void {
    this.ports.exit.trace({
      type: 'mcpl:speech-routed',
      serverId,
      channelId,
      threadId,
      messageId: messageId ?? undefined,
    });
  }

  #proseSettled(segment: string, place: Conversation, report: Report, seq: number): void {
    const { briefing, history, exit } = this.ports;
    const { serverId, channelId, threadId } = place;
    const fate = { kind: 'post', place } as const;
    if (report.outcome === 'delivered') {
      this.#traceRouted(place, report.messageId);
      return briefing.note({ segment, fate, delivered: true });
    }
    const { outcome, detail: reason, draftId } = report;
    exit.trace({ type: 'mcpl:speech-route-failed', serverId, channelId, threadId, outcome, reason });
    if (outcome === 'failed' && !report.parts) history.noteSend(segment, undefined, seq);
    if (draftId) briefing.note({ segment, fate, draftId, told: true });
    else briefing.strike(segment);
  }
}
