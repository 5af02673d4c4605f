import { classifyReceipt } from '../../machines/rules/classify-receipt.ts';
import { describeConversation, inline, UNROUTABLE } from '../../protocol/conversation.ts';
import type { Outcome } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { Connector } from '../../adapters/mcpl/connector.ts';
import type { Answer } from '../../adapters/mcpl/contract.ts';
import type { Runner } from './agent.ts';

function outcomeOf(answer: Answer, threadId: string | null | undefined, { hide }: Connector): Outcome {
  if (answer.kind === 'result') return classifyReceipt(answer.result, threadId, hide);
  return { outcome: answer.kind === 'unsent' ? 'failed' : 'unknown', detail: inline(answer.detail, 300) };
}

const about = ({ place, segment }: Job) => ({ serverId: place.serverId, segment });

/** The one exit: the only code that sends `channels/publish`. It acts for the delivery chart, and reports back to it. */
export class Publisher {
  /** Cancels the latest wait for each server. There is one queue to a server, so never two waits at once. */
  readonly #waits = new Map<string, () => void>();

  constructor(private readonly runner: Runner) {}

  /** The attempt is on disk. Everything is checked again here, since the registry may have changed since the decision. */
  async attempt(job: Job): Promise<void> {
    const { runner } = this;
    const { place } = job;
    const { channelId } = place;
    const words = runner.speech.words.get(job.segment);
    // A stop has run out of time, and has settled it.
    if (!words) return;

    const unroutable = runner.reach.unroutable(place);
    const objection = runner.drafting.objection(job, words) ?? (unroutable && UNROUTABLE[unroutable]);
    if (objection) return this.#fail(job, objection);
    const { connector, channels, doors } = runner.definition.server(place.serverId)!;
    if (!channels.isLive(channelId)) return runner.send({ type: 'server-away', ...about(job) });
    if (!connector.can('channels.publish')) return this.#fail(job, 'its server is not granted channels.publish');
    if (!doors.isOpen(channelId)) return runner.send({ type: 'channel-closed', ...about(job) });

    // A channel that is undeclared and yet routable is a legacy one, which must be sent no `threadId`.
    const threadId = channels.get(channelId)?.target ? place.threadId : undefined;
    const draftId = words.draft?.whole ? words.draft.id : job.segment;
    const late = (answer: Answer) =>
      runner.world.agents.find(runner.id)?.drafting.settleLate(draftId, job, outcomeOf(answer, threadId, connector));
    const params = { conversationId: runner.conversationId, channelId, content: [{ type: 'text', text: words.text }] };
    const answer = await connector.request(
      'channels/publish',
      threadId === undefined ? params : { threadId, ...params },
      { late },
    );
    if (runner.disposed) return late(answer);

    const outcome = outcomeOf(answer, threadId, connector);
    if (outcome.outcome !== 'delivered') {
      return runner.send({
        type: outcome.outcome === 'failed' ? 'publish-failed' : 'publish-unknown',
        ...about(job),
        detail: outcome.detail,
      });
    }
    const streams = place.threadId === null && connector.can('channels.streaming');
    const chunks = !streams ? 'none' : threadId === undefined ? 'unnamed' : 'named';
    runner.send({ type: 'publish-confirmed', ...about(job), messageId: outcome.messageId, chunks });
  }

  async open(job: Job): Promise<void> {
    const { runner } = this;
    const { channelId, serverId } = job.place;
    const server = runner.definition.server(serverId);
    const opened = await server?.doors.open(channelId);
    if (runner.disposed) return;
    if (opened && 'problem' in opened && server?.channels.isLive(channelId))
      return this.#fail(job, `the channel did not open: ${opened.problem}`);
    if (opened && 'history' in opened && !server?.doors.isWanted(channelId)) {
      server?.doors.choose(runner, channelId, true);
      runner.briefing.add(
        'channels',
        `${describeConversation({ ...job.place, threadId: null })} was closed. Speaking there has opened it, so you now hear all of it.`,
      );
    }
    runner.send({ type: 'channel-ready', ...about(job) });
  }

  awaitServer(job: Job): void {
    const { runner } = this;
    const server = runner.definition.server(job.place.serverId);
    if (!server) return runner.send({ type: 'channel-ready', ...about(job) });
    const cancel = server.awaitChannel(job.place.channelId, (back) => {
      runner.send(
        back
          ? { type: 'channel-ready', ...about(job) }
          : { type: 'publish-failed', ...about(job), detail: 'its server is away', away: true },
      );
    });
    this.#waits.set(server.id, cancel);
  }

  dispose(): void {
    for (const cancel of this.#waits.values()) cancel();
  }

  #fail(job: Job, detail: string): void {
    this.runner.send({ type: 'publish-failed', ...about(job), detail });
  }
}
