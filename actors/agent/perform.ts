import type { Effect } from '../../protocol/effects.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import { endingNotice } from '../../prompt/notices.ts';
import type { Runner } from './agent.ts';

/**
 * Carries out one effect of `event`. What it stages lands in the same commit as the step. Anything that leaves the
 * process goes through `runner.afterCommit` or `runner.trace`, which wait for that commit.
 */
export function perform(runner: Runner, effect: Effect, event: AgentEvent): void {
  const { outgoing, publisher, briefing } = runner;
  switch (effect.type) {
    case 'gated':
      if (event.type !== 'admitted') return;
      for (const [index, facts] of event.items.entries()) {
        const decision = effect.decisions[index]!;
        runner.inbox.list(facts, decision);
        runner.trace({
          type: 'gate:decision',
          messageId: facts.messageId,
          conversation: facts.conversation,
          decision,
          rule: facts.gate.rule,
        });
      }
      return;
    case 'start-turn':
      return runner.prompting.startTurn();
    case 'turn-started':
      runner.prompting.turnStarted(effect.causes);
      return runner.trace({ type: 'turn:started', turnId: effect.turnId, causes: effect.causes });
    case 'route':
      runner.trace({ type: 'turn:route', turnId: effect.turnId, ...effect.route });
      return runner.afterCommit(() => outgoing.type(effect.route));
    case 'prepare':
      return runner.prompting.prepare();
    case 'show':
      return runner.prompting.show(effect.items, event.type === 'turn-start');
    case 'infer':
      return runner.afterCommitInTurn((signal) => runner.inference.infer(effect, signal));
    case 'compact':
      return runner.afterCommitInTurn((signal) => runner.inference.compact(signal));
    case 'mask':
      return runner.history.mask(effect.what);
    case 'rewind':
      return runner.prompting.rewind();
    case 'interrupt':
      runner.abortTurn();
      runner.calls.interrupt();
      return runner.afterCommit(() => outgoing.type(event.type === 'restored' ? runner.charts.route : undefined));
    case 'run-tool':
      return runner.afterCommitInTurn(runner.calls.take(effect));
    case 'fate':
      return runner.speech.decided(effect);
    case 'publish':
      return runner.afterCommit(() => publisher.attempt(effect.job));
    case 'open-channel':
      return runner.afterCommit(() => publisher.open(effect.job));
    case 'await-server':
      return runner.afterCommit(() => publisher.awaitServer(effect.job));
    case 'settled':
      return runner.speech.settled(effect);
    case 'stream-started':
      return outgoing.started(effect.streamId);
    case 'stream-ended':
      return outgoing.ended(effect);
    case 'chunk':
      return outgoing.chunk(effect);
    case 'complete':
      return outgoing.complete(effect);
    case 'stream-drained':
      return outgoing.drained(effect);
    case 'turn-ended': {
      const { turnId, streamId, ending } = effect;
      const notice = endingNotice(ending);
      if (notice) briefing.add(...notice);
      if (ending.kind === 'failed')
        runner.trace({ type: 'inference:exhausted', inferenceId: streamId, reason: ending.failure.detail });
      runner.calls.round = null;
      runner.afterCommit(() => outgoing.type(undefined));
      runner.trace({ type: 'turn:ended', turnId, ending: ending.kind });
      return runner.askers.turnEnded(ending);
    }
    case 'deadline':
      return runner.setDeadline(effect.at);
    case 'idle':
      // Nothing is queued or streaming, so what is left is an announcement that another `sleep` replaced.
      runner.speech.words.clear();
      return runner.trace({ type: 'agent:idle' });
  }
}
