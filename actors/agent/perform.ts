import { endingNotice, sentence } from '../../prompt/notices.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { AgentExit } from './exit.ts';
import type { Handlers } from './handlers.ts';
import type { Mail, Occasion } from './mail.ts';

/** Takes in what came with an event, whatever the charts have made of it. */
export function unpack(handlers: Handlers, exit: AgentExit, { texts = {}, notices = [], spent }: Mail): void {
  const { segments, briefing, outgoing, spending } = handlers;
  for (const segment in texts) segments.set(segment, texts[segment]!);
  for (const notice of notices) briefing.add(notice);
  if (!spent) return;
  outgoing.count(spent.streamId, spent.usage);
  spending.count(spent.usage);
  exit.trace({ type: 'inference:usage', inferenceId: spent.streamId, usage: spent.usage });
}

/**
 * Gives an effect to its handler. What that stages lands in the same commit as the step, and whatever leaves the process
 * goes through `exit`, which waits for that commit.
 */
export function perform(
  handlers: Handlers,
  exit: AgentExit,
  effect: Exclude<Effect, { type: 'deadline' }>,
  occasion: Occasion,
): void {
  const { inbox, history, briefing, prompting, calls, drafts, speech, publisher, outgoing } = handlers;
  const { mail, turn, seq } = occasion;
  const { event } = mail;
  switch (effect.type) {
    case 'gated':
      if (event.type !== 'admitted') return;
      for (const item of event.removed ?? []) inbox.remove(item);
      for (const item of mail.items ?? []) inbox.put(item);
      for (const [index, facts] of event.items.entries()) {
        const { messageId, conversation, gate } = facts;
        const decision = effect.decisions[index]!;
        inbox.list(facts, decision);
        exit.trace({ type: 'gate:decision', messageId, conversation, decision, rule: gate.rule });
      }
      return;
    case 'start-turn':
    case 'prepare':
      return prompting.prepare(effect.type === 'prepare' ? turn : undefined);
    case 'turn-started':
      handlers.branches.turnStarting();
      prompting.turnStarted(effect.causes, occasion);
      return exit.trace({ type: 'turn:started', turnId: effect.turnId, causes: effect.causes });
    case 'limited':
      exit.afterCommit(() => outgoing.type(undefined));
      return exit.trace({ type: 'limit:reached', limit: effect.limit });
    case 'route':
      exit.trace({ type: 'turn:route', turnId: effect.turnId, ...effect.route });
      return exit.afterCommit(() => outgoing.type(effect.route));
    case 'show':
      return prompting.show(effect, occasion);
    case 'infer':
      return exit.afterCommitInTurn((signal) => handlers.inference.infer(effect, turn!, signal));
    case 'keep-round':
      return calls.keepRound(mail.round!, seq);

    case 'compact':
      return exit.afterCommitInTurn((signal) => handlers.compact(effect, signal));
    case 'keep-summary':
      if (!mail.summary) return;
      history.compact(mail.summary.from, mail.summary.text, effect.onTrial);
      briefing.forgetRoute();
      return exit.trace({ type: 'context:compacted', messages: mail.summary.messages });
    case 'mask':
      return history.mask(effect.what);
    case 'undo-remedies':
      return history.undoRemedies();
    case 'rewind':
      return prompting.rewind();
    case 'move-head':
      return handlers.branches.moveTo(effect.turn, seq);
    case 'interrupt':
      exit.interrupt();
      return exit.afterCommit(() => outgoing.type(event.type === 'restored' ? turn?.route : undefined));

    case 'run-tool': {
      const { announcement } = mail.calls!.find(({ facts }) => facts.callId === effect.callId)!.facts;
      if (effect.refusal && announcement) handlers.segments.delete(announcement);
      return calls.run(effect, occasion);
    }
    case 'approval':
      return handlers.approvals.changed(effect, occasion);
    case 'call-ended':
      return calls.ended(effect, occasion);

    case 'expand':
      return drafts.expand(effect);
    case 'draft':
      return drafts.changed(effect, occasion);
    case 'question':
      return handlers.noteQuestion(effect);
    case 'objection':
      if (mail.objected) return mail.objected(effect.detail);
      return briefing.add({ tag: 'prose-routing', text: sentence(effect.detail) });

    case 'fate':
      publisher.decided(effect, turn);
      return speech.decided(effect, occasion);
    case 'publish':
      return publisher.begin(effect.job);
    case 'part-posted':
      return speech.partPosted(effect, occasion);
    case 'open-channel':
      return exit.afterCommit(() => publisher.open(effect.job));
    case 'await-server':
      return exit.afterCommit(() => publisher.awaitServer(effect.job));
    case 'promise-post':
      return speech.promised(effect.job);
    case 'settled':
      drafts.settled(effect);
      handlers.approvals.settled(effect);
      return speech.settled(effect, occasion);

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
      handlers.branches.turnEnded(turnId, seq);
      const notice = endingNotice(ending);
      if (notice) briefing.add(notice);
      if (ending.kind === 'failed')
        exit.trace({ type: 'inference:exhausted', inferenceId: streamId, reason: ending.failure.detail });
      exit.afterCommit(() => outgoing.type(undefined));
      exit.trace({ type: 'turn:ended', turnId, ending: ending.kind });
      handlers.peers.turnEnded(ending);
      return handlers.askers.turnEnded(ending);
    }
    case 'idle':
      // Nothing is queued or streaming, so what is left is an announcement that another `sleep` replaced.
      handlers.segments.clear();
      calls.round = null;
      return exit.trace({ type: 'agent:idle' });
  }
}
