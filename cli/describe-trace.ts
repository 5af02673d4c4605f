import { DRAFTED_BECAUSE } from '../journal/story/phrases.ts';
import { showInput } from '../prompt/teams.ts';
import { familyOf } from '../protocol/agent-id.ts';
import { inline } from '../protocol/conversation.ts';
import type { Trace, TraceOf } from '../protocol/traces.ts';
import { describeReload } from './describe-reload.ts';
import { describePerson, howToAllow } from './describe-strangers.ts';

const placeOf = ({
  serverId,
  channelId,
  threadId,
}: Pick<TraceOf<'inference:published'>, 'serverId' | 'channelId' | 'threadId'>) =>
  inline(`${serverId} / ${channelId}${threadId === null ? '' : `, thread ${threadId}`}`, 300);

/** A trace in plain words, or nothing for one that a person watching need not see. */
export function describeTrace(trace: Trace): string | undefined {
  switch (trace.type) {
    case 'host:ready':
      return 'Ready.';
    case 'host:reloaded':
      return describeReload(trace);
    case 'host:error':
      return `Error: ${trace.reason}`;
    case 'store:failed':
      return `The store cannot be written, so nothing is accepted or sent: ${trace.reason}`;
    case 'store:recovered':
      return 'The store can be written again.';
    case 'mcpl:server-connected':
      return `Server ${trace.serverId} is connected.`;
    case 'mcpl:server-disconnected':
      return `Server ${trace.serverId} is down: ${trace.reason}`;
    case 'mcpl:server-diagnostic':
      return `Server ${trace.serverId}: ${trace.text}`;
    case 'access:requested': {
      const did = trace.by === 'message' ? 'has sent a direct message, which is kept' : 'has sent an invitation';
      return `The stranger ${describePerson(trace)} ${did}. ${howToAllow(trace.person)}`;
    }
    case 'question:apologised':
      return `${trace.agentName} said sorry in ${placeOf(trace)}: ${trace.line === 'delayed' ? 'its answer is delayed' : 'it has no answer'}.`;
    case 'question:ended':
      return trace.outcome === 'givenUp'
        ? `${trace.agentName} has given up on message ${inline(trace.messageId ?? '')}. "sayso nudge" tries again.`
        : undefined;
    case 'schedule:fired':
      return `Schedule ${trace.scheduleId} wakes ${trace.agentName} with note ${trace.noteId}.`;
    case 'schedule:skipped':
      return `Schedule ${trace.scheduleId} of ${trace.agentName} did not fire. ${trace.reason}`;
    case 'approval:requested': {
      const { id, tool, input } = trace.approval;
      return `${trace.agentName} wants to run ${inline(tool)} with ${showInput(input)}. To let it: sayso approvals approve ${id}`;
    }
    case 'agent:asked':
    case 'agent:replied':
      return `${familyOf(trace.agentName)} ${trace.type === 'agent:asked' ? 'asked' : 'replied to'} ${familyOf(trace.to)} (${trace.noteId}).`;
    case 'limit:reached':
      return `${trace.agentName} waits: it has reached limits.${trace.limit}.`;
    case 'surface:reply':
      return `${familyOf(trace.agentName)}: ${trace.text}`;
    case 'inference:published':
      return `${familyOf(trace.agentName)} posted in ${placeOf(trace)}: ${trace.text.trimStart()}`;
    case 'mcpl:speech-route-failed': {
      const did = trace.outcome === 'failed' ? 'could not post' : 'may or may not have posted';
      return `${familyOf(trace.agentName)} ${did} in ${placeOf(trace)}: ${trace.reason}`;
    }
    case 'prose:drafts-held':
      return `${trace.agentName}'s text is kept as draft ${trace.draftIds.join(', ')}: ${DRAFTED_BECAUSE[trace.reason]}.`;
    case 'prose:withheld':
      return `${trace.agentName}'s text was not posted (${trace.cause}).`;
    case 'tool:started':
      return `${trace.agentName} calls ${inline(trace.tool)}.`;
    case 'tool:failed':
      return `${trace.agentName}'s call of ${inline(trace.tool)} failed: ${inline(trace.reason, 300)}`;
    case 'inference:failed':
      return `${trace.agentName}'s model request failed: ${trace.reason}`;
    case 'inference:exhausted':
      return `${trace.agentName}'s turn has failed: ${trace.reason}`;
    default:
      return undefined;
  }
}
