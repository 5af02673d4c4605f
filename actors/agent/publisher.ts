import type { Connector } from '../../adapters/mcpl/connector.ts';
import type { Answer } from '../../adapters/mcpl/contract.ts';
import { classifyReceipt } from '../../machines/rules/classify-receipt.ts';
import { firstPart } from '../../machines/rules/first-part.ts';
import { openedNotice } from '../../prompt/notices.ts';
import { approvalButtons } from '../../prompt/teams.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import type { AgentConfig } from '../../protocol/config.ts';
import { inline, sameConversation, UNROUTABLE } from '../../protocol/conversation.ts';
import { placeOfRoute, type EffectOf, type Outcome, type TurnView } from '../../protocol/effects.ts';
import { isHostLine, isOpen, type AgentEvent, type Job } from '../../protocol/events.ts';
import type { Drafts } from '../../store/tables/drafts.ts';
import type { Server, ServerSet } from '../servers/server.ts';
import type { TargetResolver } from '../servers/target-resolver.ts';
import type { Files } from './files.ts';
import type { Exit, Sender } from './mail.ts';
import type { Segments } from './segments.ts';
import { BRAKED, type SendGuard } from './send-guard.ts';

interface Ports {
  agent: { id: string; kind: AgentKind; conversationId: string };
  sender: Pick<Sender, 'send'>;
  exit: Pick<Exit, 'isGone' | 'afterCommit'>;
  servers: ServerSet;
  targets: Pick<TargetResolver, 'unroutable'>;
  segments: Pick<Segments, 'get'>;
  files: Pick<Files, 'get' | 'objection'>;
  /** An idempotency key that no other post has, from any store, even one that was restored from a backup. */
  newKey(segment: string): string;
  apologies: AgentConfig['apologies'];
  guard: Pick<SendGuard, 'isBraked'>;
  drafts: Pick<Drafts, 'get' | 'doubted'>;
  /** Reaches the agent also if it has left memory meanwhile. */
  lateReceipt(job: Job, outcome: Outcome): void;
}

function outcomeOf(
  answer: Answer,
  threadId: string | null | undefined,
  { hide }: Connector,
): ReturnType<typeof classifyReceipt> {
  if (answer.kind === 'result') return classifyReceipt(answer.result, threadId, hide);
  return { outcome: answer.kind === 'unsent' ? 'failed' : 'unknown', detail: inline(answer.detail, 300) };
}

const about = ({ place, segment }: Job) => ({ serverId: place.serverId, segment });

/** The one exit for an agent's words. It acts for the delivery chart, and reports back to it. */
export class Publisher {
  /** Cancels the latest wait for each server. There is one queue to a server, so never two waits at once. */
  readonly #waits = new Map<string, () => void>();
  /** The first prose that answers a message. A restart forgets it, and the post then names none. */
  #reply: { segment: string; messageId: string } | undefined;

  constructor(private readonly ports: Ports) {}

  decided({ segment, fate }: EffectOf<'fate'>, turn: TurnView | undefined): void {
    const { conversation = null, messageId, addressed } = placeOfRoute(turn?.route) ?? {};
    const answers = fate.kind === 'post' && addressed && sameConversation(fate.place, conversation);
    if (answers && messageId && messageId !== this.#reply?.messageId) this.#reply = { segment, messageId };
  }

  /** A key is on disk with the attempt, so that a try after a crash has the same one. */
  begin(job: Job): void {
    const { servers, exit } = this.ports;
    const { serverId, channelId } = job.place;
    const { idempotentForMs: forMs, maxLength } = servers.server(serverId)?.channels.get(channelId)?.posting ?? {};
    if (job.keyed || !forMs) return exit.afterCommit(() => this.#attempt(job));
    this.#tell({
      type: 'publish-keyed',
      ...about(job),
      keyed: { key: this.ports.newKey(job.segment), forMs, maxLength },
    });
  }

  /** The attempt is on disk. Everything is checked again here, since the registry may have changed since the decision. */
  async #attempt(job: Job): Promise<void> {
    const { servers, segments, apologies } = this.ports;
    const { channelId, serverId } = job.place;
    if (job.line && !apologies) return this.#fail(job, 'apologies have been turned off');
    const text = job.line && apologies && !job.parts ? apologies[job.line] : segments.get(job.segment);
    // A stop has run out of time, and has settled it.
    if (text === undefined) return;

    const objection = this.#objection(job, text);
    if (objection) return this.#fail(job, objection);
    const server = servers.server(serverId)!;
    const { connector, channels, openChannels } = server;
    if (!channels.isLive(channelId)) return this.#tell({ type: 'server-away', ...about(job) });
    if (!connector.can('channels.publish')) return this.#fail(job, 'its server is not granted channels.publish');
    if (job.tries?.doubts && !channels.get(channelId)!.posting?.idempotentForMs)
      return this.#fail(job, 'its channel no longer posts each key once');
    if (!openChannels.isOpen(channelId)) return this.#tell({ type: 'channel-closed', ...about(job) });
    await this.#send(job, text, server);
  }

  /** Sends a job's next part: the start of its text, or once that has gone, a file. */
  async #send(job: Job, text: string, { connector, channels, access }: Server): Promise<void> {
    const { agent, files, sender, exit } = this.ports;
    const { place, segment, keyed, tries, parts = 0 } = job;
    const { posting = {} } = channels.get(place.channelId)!;
    const [part, rest] = firstPart(text, keyed ? keyed.maxLength : posting.maxLength);
    const file = text === '' && job.files?.[0] ? files.get(job.files[0]) : undefined;
    const isLast = rest === '' && (job.files?.length ?? 0) <= (file ? 1 : 0);
    const answered = this.#reply?.segment === segment && parts === 0 ? this.#reply.messageId : undefined;
    const params = {
      ...channels.publishParams(place, agent.conversationId, file ?? part),
      ...(posting.replyTo && {
        replyTo: job.replyTo ?? (answered && !access.isDirect(place.channelId) ? answered : undefined),
      }),
      ...(keyed &&
        posting.idempotentForMs && {
          idempotencyKey: `${keyed.key}-${parts}`,
          firstTriedAt: tries?.doubts ? tries.firstAt : undefined,
        }),
      ...(posting.buttons && isLast && job.approval && { buttons: approvalButtons(job.approval) }),
    };
    const { threadId } = params;
    const late = (answer: Answer) => {
      const outcome = outcomeOf(answer, threadId, connector);
      // The draft holds all the parts that are left, so only the last part's receipt delivers it. A keyed post may have
      // been tried several times, so one refusal does not prove that it failed.
      const settlesDraft = outcome.outcome === 'delivered' ? isLast : !keyed;
      if (settlesDraft && !isHostLine(job)) this.ports.lateReceipt(job, outcome);
    };
    const answer = await connector.request('channels/publish', params, { late });
    if (exit.isGone) return late(answer);

    const outcome = outcomeOf(answer, threadId, connector);
    if (outcome.outcome !== 'delivered') {
      const { detail, retryAfterMs } = outcome;
      if (retryAfterMs !== undefined)
        return this.#tell({ type: 'publish-deferred', ...about(job), detail, retryAfterMs });
      return this.#tell({
        type: outcome.outcome === 'failed' ? 'publish-failed' : 'publish-unknown',
        ...about(job),
        detail,
      });
    }
    const streams = place.threadId === null && connector.can('channels.streaming');
    const chunks = !streams ? 'none' : threadId === undefined ? 'unnamed' : 'named';
    const confirmed = { ...about(job), messageId: outcome.messageId, chunks } as const;
    if (isLast) return this.#tell({ type: 'publish-confirmed', ...confirmed });
    const partId = file ? null : `${segment}.${parts + 1}`;
    sender.send({ event: { type: 'part-confirmed', ...confirmed, part: partId }, split: { part, rest } });
  }

  async open(job: Job): Promise<void> {
    const { agent, servers, sender, exit } = this.ports;
    const { channelId, serverId } = job.place;
    const server = servers.server(serverId);
    const opened = await server?.openChannels.open(channelId);
    if (exit.isGone) return;
    if (opened && 'problem' in opened && server?.channels.isLive(channelId))
      return this.#fail(job, `the channel did not open: ${opened.problem}`);
    const wasClosed = opened && 'history' in opened && !server?.openChannels.isWanted(channelId);
    if (wasClosed) server?.openChannels.choose(agent, channelId, true);
    sender.send({
      event: { type: 'channel-ready', ...about(job) },
      notices: wasClosed ? [openedNotice(job.place)] : [],
    });
  }

  awaitServer(job: Job): void {
    const server = this.ports.servers.server(job.place.serverId);
    if (!server) return this.#tell({ type: 'channel-ready', ...about(job) });
    const cancel = server.awaitChannel(job.place.channelId, (back) =>
      this.#tell(
        back
          ? { type: 'channel-ready', ...about(job) }
          : { type: 'publish-failed', ...about(job), detail: 'its server is away', away: true },
      ),
    );
    this.#waits.set(server.id, cancel);
  }

  dispose(): void {
    for (const cancel of this.#waits.values()) cancel();
  }

  #objection({ source, place, carries, turnId, files = [], parts, tries }: Job, text: string): string | undefined {
    const { agent, drafts, targets } = this.ports;
    // A late receipt can come while the attempt is being written.
    const carried = carries?.draftId ? drafts.get(carries.draftId) : undefined;
    if (carried && !isOpen(carried)) return `draft ${carried.id} has been ${carried.state}`;
    const hasBegun = Boolean(parts ?? tries?.doubts);
    const doubted = source === 'tool' && !hasBegun && drafts.doubted(agent.id, place, text);
    if (doubted)
      return `the same text may have been posted there already, as draft ${doubted}. Resend that with confirmDuplicate, or dismiss it`;
    if (!hasBegun && this.ports.guard.isBraked(place, turnId)) return BRAKED;
    const unroutable = targets.unroutable(place);
    return unroutable ? UNROUTABLE[unroutable] : this.ports.files.objection(files, place);
  }

  #fail(job: Job, detail: string): void {
    this.#tell({ type: 'publish-failed', ...about(job), detail });
  }

  #tell(event: AgentEvent): void {
    this.ports.sender.send({ event });
  }
}
