/** What calls do to their round. A script's calls and the model's own are counted by the same code. */
import { sameConversation } from '../../protocol/conversation.ts';
import { isRound, type AgentEvent, type Call } from '../../protocol/events.ts';
import type { ChartSettings, Round, TurnData } from '../../protocol/snapshot.ts';
import type { Signal } from '../signals.ts';
import type { On, Turn, TurnChange } from './setup.ts';

/** Tools that post a message, on any server. */
export const SEND_TOOLS: readonly string[] = ['send_message', 'reply_message', 'send_dm', 'say', 'whisper'];

/** With these, a send leaves its round's prose as it is. */
const NO_SEND: readonly (string | undefined)[] = ['not-allowed', 'invented-message', 'needs-approval'];

type Named = Pick<Call, 'tool' | 'serverId' | 'configuredSend' | 'resend'>;

export function roleOf({
  tool,
  serverId,
  configuredSend,
  resend,
}: Named): 'send' | 'skip_reply' | 'think' | 'sleep' | null {
  if (serverId !== undefined) return configuredSend || SEND_TOOLS.includes(tool) ? 'send' : null;
  if (tool === 'channel_publish' || (tool === 'drafts' && resend)) return 'send';
  return tool === 'skip_reply' || tool === 'think' || tool === 'sleep' ? tool : null;
}

/** The calls that an event brings. */
export function callsOf(event: AgentEvent): Call[] {
  if (event.type === 'tool-called') return [event.call];
  return isRound(event) ? event.parts.flatMap((part) => (part.type === 'call' ? [part.call] : [])) : [];
}

const sendsSilence = ({ proseRouting }: ChartSettings) => proseRouting === 'locus' || proseRouting === 'hybrid';

/** Whether a call of this tool could take its round's prose away, so that a script which names it must be awaited. */
export function canSilence(tool: Named, settings: ChartSettings): boolean {
  const role = roleOf({ ...tool, resend: true });
  if (role === 'think') return settings.sameRoundThinkTextPolicy === 'private';
  return role === 'skip_reply' || (role === 'send' && sendsSilence(settings));
}

export type Tally = Pick<TurnData, 'sends' | 'ending' | 'worked'> & { round: Round };

/** Counts one call, and says whether to run it. A call counts by its name even when it is refused. */
export function count(
  tally: Tally,
  call: Call,
  { settings, lastRound }: Turn,
  at: number,
): { tally: Tally; run: Signal } {
  const { callId, seconds, serverId } = call;
  const role = roleOf(call);
  const round = { ...tally.round };
  let { sends, ending } = tally;

  const tooLate = role === 'send' && round.spoke && sendsSilence(settings);
  const own = call.refusal === 'needs-approval' && lastRound ? undefined : call.refusal;
  const refusal = own ?? (lastRound && role !== 'skip_reply' ? 'last-round' : tooLate ? 'prose-gone' : undefined);
  const send = role === 'send' && !lastRound && !NO_SEND.includes(refusal);
  const works = role === null && !refusal && (serverId !== undefined || call.tool !== 'drafts');
  if (send && sendsSilence(settings)) {
    sends++;
    round.sent = true;
    round.resent ||= call.resend === true;
  }
  if (role === 'think' && settings.sameRoundThinkTextPolicy === 'private') round.privateBy ??= 'think';
  if (role === 'skip_reply') {
    round.privateBy = 'skip_reply';
    if (!refusal && ending?.kind !== 'asleep')
      ending = { kind: 'skipped', wakeAt: seconds ? at + seconds * 1000 : null };
  }
  if (role === 'sleep' && !refusal) {
    ending = { kind: 'asleep', until: at + (seconds ?? 0) * 1000 };
    round.announcement = call.announcement ?? null;
  }
  const names = send && !refusal && call.names ? { names: call.names } : undefined;
  // A script that sends has reported its work so far, so that work earns no follow-up.
  const earlier = round.calls.map((other) =>
    send && other.callId === call.parent ? { ...other, works: undefined } : other,
  );
  round.calls = [
    ...earlier,
    // A refused call reaches no server, so it answers and engages nobody, even if its result is lost.
    {
      callId,
      position: call.parent ?? callId,
      send,
      serverId: refusal ? undefined : serverId,
      ...(works && { works }),
      ...names,
    },
  ];
  return {
    tally: { round, sends, ending, worked: tally.worked && !send },
    run: { signal: 'start-call', roundId: round.id, callId, ...(refusal && { refusal }) },
  };
}

export function engage(engaged: TurnData['engaged'], next: TurnData['engaged'][number]): TurnData['engaged'] {
  const known = engaged.some(
    ({ conversation, allThreads }) =>
      allThreads === next.allThreads && sameConversation(conversation, next.conversation),
  );
  return known ? engaged : [...engaged, next];
}

/** What a call leaves behind once it is over. Only a known failure takes back a send's silence. */
function endCall(turn: Turn, { send, names, serverId, works }: Round['calls'][number], failed: boolean): Partial<Turn> {
  if (!send) return works ? { worked: true } : {};
  if (failed) return { sends: Math.max(turn.sends - 1, 0) };
  return {
    sentTo: serverId === undefined ? turn.sentTo : [...turn.sentTo, { serverId, channelId: names?.channelId }],
    engaged: names ? engage(turn.engaged, { conversation: names, allThreads: true }) : turn.engaged,
  };
}

/** Forgets the round's calls that have no result: each may have taken effect. */
export const abandonCalls = (turn: Turn): Turn =>
  (turn.round?.calls ?? []).reduce((next, call) => ({ ...next, ...endCall(next, call, false) }), {
    ...turn,
    round: null,
  } as Turn);

export function recordResult(turn: Turn, { chosen, ...result }: On<'tool-result'>): TurnChange {
  const { round } = turn;
  const call = round?.calls.find(({ callId }) => callId === result.callId);
  if (!round || !call) return {};
  // The `channel_open` that was written last wins, in whatever order the results come.
  if (chosen && call.position >= round.chosenBy) {
    // The call stays open until the other regions have heard, since closing the last one may end the turn at once.
    const unpins = call.position >= round.callsBeforeEnvelope;
    return {
      set: { round: { ...round, chosenBy: call.position } },
      raise: [{ type: 'place-chosen', place: chosen, unpins }, result],
    };
  }
  const rest = { ...round, calls: round.calls.filter((pending) => pending !== call) };
  return { set: { round: rest, at: result.at, ...endCall(turn, call, result.outcome === 'failed') } };
}
