import { familyOf } from '../protocol/agent-id.ts';
import { describeConversation, inline } from '../protocol/conversation.ts';
import type { Trace, TraceOf } from '../protocol/traces.ts';
import { describeTrace } from './describe-trace.ts';
import { indent } from './output.ts';

/** Enough for the stack trace of a server that dies as it starts. */
const LINES_REMEMBERED = 200;

/** The log of `sayso run`: each trace that is news, in words. */
export function logTraces(print: (line: string) => void): (trace: Trace) => void {
  /** What each server has said since it went down. It says the same at every attempt. */
  const outages = new Map<string, Set<string>>();
  const chatterExplained = new Set<string>();

  function isRepeat(serverId: string, line: string): boolean {
    const said = outages.get(serverId) ?? new Set();
    if (said.has(line)) return true;
    if (said.size < LINES_REMEMBERED) outages.set(serverId, said.add(line));
    return false;
  }

  /** It gives the id that `sayso why` asks for. A busy channel's chatter would drown the rest, so only the first is told. */
  function describeGate({ agentName, messageId, conversation, decision }: TraceOf<'gate:decision'>) {
    if (messageId === null || conversation?.kind !== 'channel') return;
    // A fork's id would only repeat the conversation.
    const agent = familyOf(agentName);
    const message = `Message ${inline(messageId)} in ${describeConversation(conversation)}`;
    if (decision === 'wake' || decision === 'debounce') return `${message} wakes ${agent}.`;
    if (decision === 'braked') return `${message} is only stored: bots alone have kept ${agent} talking there.`;
    if (chatterExplained.has(agent)) return;
    chatterExplained.add(agent);
    return `${message} is stored, and does not wake ${agent}. "sayso why" tells why. More like it are not logged.`;
  }

  return (trace) => {
    const line = trace.type === 'gate:decision' ? describeGate(trace) : describeTrace(trace);
    if (line === undefined) return;
    if (trace.type === 'mcpl:server-connected') outages.delete(trace.serverId);
    if (trace.type === 'mcpl:server-disconnected' && isRepeat(trace.serverId, line)) return;
    if (trace.type === 'mcpl:server-diagnostic' && outages.has(trace.serverId) && isRepeat(trace.serverId, line))
      return;
    print(`${new Date(trace.timestamp).toTimeString().slice(0, 8)} ${indent(line, ' '.repeat(11))}`);
  };
}
