import type { Connector } from '../../adapters/mcpl/connector.ts';
import type { Answer } from '../../adapters/mcpl/contract.ts';
import { classifyReceipt } from '../../machines/rules/classify-receipt.ts';
import { openedNotice } from '../../prompt/notices.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import type { AgentConfig } from '../../protocol/config.ts';
import { inline, UNROUTABLE } from '../../protocol/conversation.ts';
import type { Outcome } from '../../protocol/effects.ts';
import { isOpen, type AgentEvent, type Job } from '../../protocol/events.ts';
import type { Drafts } from '../../store/tables/drafts.ts';
import type { ServerSet } from '../servers/server.ts';
import type { TargetResolver } from '../servers/target-resolver.ts';
import type { Exit, Sender } from './mail.ts';
import type { Segments } from './segments.ts';
import { BRAKED, type SendGuard } from './send-guard.ts';

interface Ports {
  agent: { id: string; kind: AgentKind; conversationId: string };
  sender: Pick<Sender, 'send'>;
  exit: Pick<Exit, 'isGone'>;
  servers: ServerSet;
  targets: Pick<TargetResolver, 'unroutable'>;
  segments: Pick<Segments, 'get'>;
  apologies: AgentConfig['apologies'];
  guard: Pick<SendGuard, 'isBraked'>;
  drafts: Pick<Drafts, 'get' | 'doubted'>;
  /** Reaches the agent also if it has left memory meanwhile. */
  lateReceipt(job: Job, outcome: Outcome): void;
}

function outcomeOf(answer: Answer, threadId: string | null | undefined, { hide }: Connector): Outcome {
  if (answer.kind === 'result') return classifyReceipt(answer.result, threadId, hide);
  return { outcome: answer.kind === 'unsent' ? 'failed' : 'unknown', detail: inline(answer.detail, 300) };
}

const about = ({ place, segment }: Job) => ({ serverId: place.serverId, segment });

/** The one exit for an agent's words. It acts for the delivery chart, and reports back to it. */
export class Publisher {
  /** Cancels the latest wait for each server. There is one queue to a server, so never two waits at once. */
  readonly #waits = new Map<string, () => void>();

  constructor(private readonly ports: Ports) {}

  /** The attempt is on disk. Everything is checked again here, since the registry may have changed since the decision. */
  async attempt(job: Job): Promise<void> {
    const { agent, servers, segments, apologies, exit } = this.ports;
    const { place } = job;
    const { channelId } = place;
    if (job.line && !apologies) return this.#fail(job, 'apologies have been turned off');
    const text = job.line && apologies ? apologies[job.line] : segments.get(job.segment);
    // A stop has run out of time, and has settled it.
    if (text === undefined) return;

    const objection = this.#objection(job, text);
    if (objection) return this.#fail(job, objection);
    const { connector, channels, openChannels } = servers.server(place.serverId)!;
    if (!channels.isLive(channelId)) return this.#tell({ type: 'server-away', ...about(job) });
    if (!connector.can('channels.publish')) return this.#fail(job, 'its server is not granted channels.publish');
    if (!openChannels.isOpen(channelId)) return this.#tell({ type: 'channel-closed', ...about(job) });

    const params = channels.publishParams(place, agent.conversationId, text);
    const { threadId } = params;
    const late = (answer: Answer) =>
      job.line ? undefined : this.ports.lateReceipt(job, outcomeOf(answer, threadId, connector));
    const answer = await connector.request('channels/publish', params, { late });
    if (exit.isGone) return late(answer);

    const outcome = outcomeOf(answer, threadId, connector);
    if (outcome.outcome !== 'delivered') {
      const type = outcome.outcome === 'failed' ? 'publish-failed' : 'publish-unknown';
      return this.#tell({ type, ...about(job), detail: outcome.detail });
    }
    const streams = place.threadId === null && connector.can('channels.streaming');
    const chunks = !streams ? 'none' : threadId === undefined ? 'unnamed' : 'named';
    this.#tell({ type: 'publish-confirmed', ...about(job), messageId: outcome.messageId, chunks });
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

  #objection({ source, place, carries, turnId }: Job, text: string): string | undefined {
    const { agent, drafts, targets } = this.ports;
    // A late receipt can come while the attempt is being written.
    const carried = carries?.draftId ? drafts.get(carries.draftId) : undefined;
    if (carried && !isOpen(carried)) return `draft ${carried.id} has been ${carried.state}`;
    const doubted = source === 'tool' && drafts.doubted(agent.id, place, text);
    if (doubted)
      return `the same text may have been posted there already, as draft ${doubted}. Resend that with confirmDuplicate, or dismiss it`;
    if (this.ports.guard.isBraked(place, turnId)) return BRAKED;
    const unroutable = targets.unroutable(place);
    return unroutable && UNROUTABLE[unroutable];
  }

  #fail(job: Job, detail: string): void {
    this.#tell({ type: 'publish-failed', ...about(job), detail });
  }

  #tell(event: AgentEvent): void {
    this.ports.sender.send({ event });
  }
}
