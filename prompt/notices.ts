/** The host's own words to the model. They are its only manual, so each says what happened and what to do next. */
import { describeConversation, inline, type Conversation } from '../protocol/conversation.ts';
import type { Draft, Receipt } from '../protocol/operator.ts';
import type { Notice, ReceiptLine } from '../protocol/records.ts';
import type { DraftReason, Ending, Fate, Question, WakeCause } from '../protocol/snapshot.ts';

export const WOKEN_BY: Record<Exclude<WakeCause, 'message'>, string> = {
  tick: 'A scheduled check-in.',
  nudge: 'The operator has nudged you.',
  bounce: 'Some of your text bounced.',
  again: 'You asked for another turn.',
  'follow-up':
    'Your last turn ended without its answer being posted. This is your one turn to send it. If none is needed, call skip_reply.',
  unstick: 'The operator has restarted your last turn.',
  're-arm': 'Your last turn was not finished. Finish it now.',
  'self-wake': 'The time that you asked to be woken at has come.',
  script: 'A background script has news.',
  reconnect:
    'A server that was away is back. Send what could not be posted meanwhile. Any plain text of that is in your drafts.',
};

export const DRAFTED_BECAUSE: Record<DraftReason, string> = {
  'explicit-send': 'you had sent with a tool',
  'no-destination': 'it had no place to go',
  ambiguous: 'several conversations could be meant',
  bounced: 'it bounced',
};

const KEPT_BACK: Record<Extract<Fate, { cause: string }>['cause'], string> = {
  skip_reply: 'kept private by skip_reply',
  think: 'kept private beside think',
  envelope: 'kept private by its target',
  'silence-word': 'kept private by a word such as NO_REPLY',
  'silent-tick': 'kept private in a silent turn',
  disabled: 'not posted, as plain text never is',
  interrupted: 'withheld, as its round was interrupted',
  'tool-wrapper': 'withheld, as it had a tool call in text',
};

export function draftState({ id, state, reason, place }: Draft): string {
  const where = place ? ` to ${describeConversation(place)}` : '';
  if (state === 'held')
    return `draft ${id}, not posted${where} (${reason === 'bounced' && place ? 'the attempt failed' : DRAFTED_BECAUSE[reason]})`;
  if (state === 'unconfirmed') return `draft ${id}, unconfirmed (it may have been posted${where})`;
  return state === 'delivered' ? `draft ${id}, since delivered${where}` : `draft ${id}, dismissed`;
}

function receiptLine({ fate, delivered }: ReceiptLine, draft: Draft | undefined): string {
  if (fate.kind === 'draft' && fate.quiet) return 'narration beside a resend, not posted';
  if (fate.kind === 'post' && delivered)
    return `${fate.place.kind === 'surface' ? 'given' : 'posted'} to ${describeConversation(fate.place)}`;
  if (draft) return draftState(draft);
  if (fate.kind === 'post') return `still on its way to ${describeConversation(fate.place)}`;
  return fate.kind === 'draft' ? 'kept as a draft' : KEPT_BACK[fate.cause];
}

/** Text that may yet turn out to be posted must not be called undelivered, or the model would send it again. */
function receiptTag({ fate, delivered }: ReceiptLine, draft: Draft | undefined) {
  if (delivered ?? draft?.state === 'delivered') return 'delivered';
  return (draft ? draft.state === 'unconfirmed' : fate.kind === 'post') ? 'unconfirmed' : 'not-delivered';
}

/** What became of the last turn's text: a notice each for what arrived, what may have, and what did not. */
export function receiptNotices(lines: ReceiptLine[], draftOf: (id: string) => Draft | undefined): string[] {
  const counts = {
    delivered: new Map<string, number>(),
    unconfirmed: new Map<string, number>(),
    'not-delivered': new Map<string, number>(),
  };
  for (const line of lines) {
    const draft = line.draftId ? draftOf(line.draftId) : undefined;
    const text = receiptLine(line, draft);
    const tally = counts[receiptTag(line, draft)];
    tally.set(text, (tally.get(text) ?? 0) + (line.times ?? 1));
  }
  return Object.entries(counts).flatMap(([tag, tally]) => {
    const listed = Array.from(tally, ([text, count]) => (count > 1 ? `${count}× ${text}` : text)).join('; ');
    return listed ? `[${tag}] Your earlier text: ${listed}.` : [];
  });
}

const MAX_WAITING = 20;

/** Who is still owed an answer to a message that the model has seen before. */
export function waitingNotice(questions: Pick<Question, 'conversation' | 'read' | 'apologised'>[]): string {
  const listed = questions.slice(0, MAX_WAITING).map(({ conversation, read, apologised }) => {
    const { person, messageId } = read.at(-1)!;
    const who = person.endsWith('/') ? 'someone' : inline(person, 300);
    return `${who} in ${describeConversation(conversation)}${messageId === null ? '' : `, message ${inline(messageId)}`}${apologised ? ', who was told of the delay' : ''}`;
  });
  const more = questions.length > MAX_WAITING ? `; and ${questions.length - MAX_WAITING} more` : '';
  return `[waiting] Still without an answer: ${listed.join('; ')}${more}.`;
}

export const LOOP_WARNINGS = {
  repeating:
    '[loop] You have made the same calls three times, with the same results. Do something else, or say where you are stuck.',
  'last-round':
    '[loop] This is the last round of your turn, and no call in it will run. Say in plain text what you have, and what is left undone.',
};

export const SILENCED =
  'Since you have sent with a tool, your plain text is now kept as a draft. To say more in this turn, send that with a tool too.';

export const GO_ON_AFTER_LIMIT =
  '[truncated] Your response stopped at the token limit, and none of it has been posted. Go on from its very last character, with a leading space if one belongs there. Repeat nothing: the parts are joined.';
export const TRUNCATION_MARK = '\n\n[cut off at the length limit]';
export const TRUNCATED: Notice = {
  tag: 'truncated',
  text: 'Your last text stopped at the token limit, and a mark at its end says so. Write less at a time.',
};

export const CALL_IN_TEXT: Notice = {
  tag: 'tools',
  text: 'You wrote a tool call as plain text. No tool ran for it, and none of that text was posted. Make a real call. To show such markup to someone, put it in backticks.',
};
export const INVENTED: Notice = {
  tag: 'turn',
  text: 'You wrote an incoming message yourself. Nobody sent it, and neither it nor what followed was posted.',
};

const FAILED = 'Your last turn failed, and what it had not finished was not posted';
const ENDINGS: Partial<Record<Ending['kind'], [tag: Notice['tag'], text: string]>> = {
  refused: ['inference-failed', "The model's provider refused your last response, and none of it was posted."],
  aborted: ['turn', 'The operator ended your last turn.'],
  'round-limit': ['turn', 'Your last turn was ended, as it was repeating itself or had used all its rounds.'],
};

export function endingNotice(ending: Ending): Notice | undefined {
  const [tag, text] =
    ending.kind === 'failed'
      ? (['inference-failed', `${FAILED}: ${ending.failure.detail}`] as const)
      : (ENDINGS[ending.kind] ?? []);
  return tag && text ? { tag, text } : undefined;
}

/** A resend that names no place goes home, or else follows the route of its own turn, which may be another by then. */
function resendArguments({ serverId, channelId, threadId }: Conversation, hasHome: boolean): string {
  if (hasHome) return 'the drafts tool';
  const quoted = (text: string) => JSON.stringify(inline(text, 400));
  return `destination ${quoted(`${serverId}/${channelId}`)}${threadId === null ? '' : ` and threadId ${quoted(threadId)}`}`;
}

type Failure = Receipt & { detail: string };

/** Says whether a post may exist. An unconfirmed draft is never called unsent. */
export function failureNotice(receipt: Failure, draft: Draft | undefined, hasHome: boolean): string {
  const { parts } = receipt;
  const before = parts
    ? `Your text went in parts, and the first ${parts === 1 ? 'was' : `${parts} were`} posted. This concerns only the rest: `
    : '';
  return before + failureOfRest(receipt, draft, hasHome);
}

function failureOfRest({ outcome, detail, place }: Failure, draft: Draft | undefined, hasHome: boolean): string {
  const where = `${describeConversation(place)}: ${inline(detail, 300).replace(/\.$/, '')}.`;
  const attempt =
    outcome === 'unknown' ? `The outcome is unknown of your text to ${where}` : `This attempt failed, to ${where}`;
  if (draft?.state === 'held')
    return `Your text was not posted to ${where} It is draft ${draft.id}, which you can resend with ${resendArguments(place, hasHome)}.`;
  if (draft?.state !== 'unconfirmed')
    return outcome === 'unknown' ? attempt : `This time your text was not posted to ${where}`;
  const how = `confirmDuplicate and ${resendArguments(draft.place ?? place, hasHome)}`;
  return `${attempt} It may have been posted, and is the unconfirmed draft ${draft.id}. Only if a duplicate would do no harm, resend it with ${how}.`;
}

/** `{{unsent}}` stands for the latest bounce only, so it is offered for no other. */
export const bounceAdvice = (marker: string, isLatest: boolean, hasHome: boolean): string =>
  isLatest
    ? `To send it, write "${marker}TARGET {{unsent}}". To drop it, write "${marker}skip_reply {{unsent}}".`
    : `To send it, resend it with the drafts tool${hasHome ? '' : ' and a destination'}.`;

export const sentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

export const droppedNotices = (limit: number): Notice => ({
  tag: 'notices',
  text: `More than ${limit} notices were waiting, and the oldest were dropped.`,
});

export const bounceNotice = (draftId: string, hadTarget: boolean): Notice => ({
  tag: 'prose-routing',
  text: `Text with ${hadTarget ? 'a bad' : 'no'} target bounced, and is draft ${draftId}.`,
  draftId,
  bounce: true,
});

export function newDraftsNotice(drafts: Draft[], canResend: boolean, hasHome: boolean): string {
  const listed = drafts.map((draft) => `${draftState(draft)}: ${JSON.stringify(inline(draft.text, 60))}`).join('; ');
  const advice = canResend
    ? ` If it should be said, resend it with the drafts tool${hasHome ? '' : ', and name its destination'}.`
    : '';
  return `[drafts] Your text was kept as ${listed}.${advice}`;
}

export const lateReceiptNotice = ({ id, state, place }: Draft): Notice =>
  state === 'delivered'
    ? {
        tag: 'drafts',
        text: `A late receipt shows that draft ${id} was posted to ${describeConversation(place!)}. Do not resend it.`,
      }
    : { tag: 'drafts', text: `A late receipt shows that an attempt to post draft ${id} failed.`, draftId: id };

const channelOf = (place: Conversation) => describeConversation({ ...place, threadId: null });

export const openedNotice = (place: Conversation): Notice => ({
  tag: 'channels',
  text: `${channelOf(place)} was closed. Speaking there has opened it, so you now hear all of it.`,
});

export const closedNotice = (place: Conversation, canOpen: boolean): string =>
  `[channels] ${channelOf(place)} is closed, so you hear only what addresses you. ${canOpen ? 'channel_open opens it, and so does speaking there' : 'Speaking there opens it'}.`;

export const fileNotice = (id: string, name: string): string =>
  `(file ${id}, ${JSON.stringify(name)}: channel_publish can post it)`;
export const unreadNotice = (skipped: number): string => `[unread] ${skipped} earlier messages are not shown.`;
export const summaryNotice = (summary: string): string => `[summary] Of what came before:\n${summary}`;
export const VERBATIM = '[summary] What you were answering then, word for word:';
export const GO_ON = '[wake] Go on.';
export const MASKED_RESULT =
  "(not shown: the model's provider refused a request that held this result. The tool did run.)";

export const describePost = (text: string, place: Conversation): string =>
  `${JSON.stringify(inline(text, 200))} to ${describeConversation(place)}`;
export const describeSend = (tool: string, input: string): string =>
  `a call of ${tool} with ${JSON.stringify(inline(input, 200))}`;

/** `sent` is undefined where the history cannot tell. */
export function rewindNotice(sent: string[] | undefined): Notice {
  const already = !sent
    ? 'Whatever you wrote or sent during it may have been posted.'
    : sent.length > 0
      ? `During it you had already sent: ${sent.join('; ')}. Do not send that again.`
      : 'You had sent nothing during it.';
  const ask = 'If that has hidden what someone asked, tell them so, and ask them to say it again.';
  return {
    tag: 'rewind',
    text: `Your newest exchange has been hidden, because it could not be answered. ${already} ${ask}`,
  };
}

export const restoredNotice = (at: number): Notice => ({
  tag: 'notices',
  text: `Your memory was restored from an earlier copy at ${new Date(at).toISOString()}. You may have said and done things before then that you do not see here, so do not answer or act on older messages unless you are asked again.`,
});

export const lostScriptNotice = (scriptId: string, by: 'restart' | 'settings'): Notice => ({
  tag: 'script',
  text: `${scriptId} was lost when ${by === 'restart' ? 'the host restarted' : 'your settings changed'}. Start it again if you still need it.`,
  forTurn: true,
});

export const CALL_REFUSALS = {
  'not-allowed': 'You are not allowed to use this tool.',
  'not-for-them': 'It may be used only for certain people, and this turn answers someone else, or nobody. Say so.',
  'unknown-tool': 'There is no such tool.',
  invalid: 'The arguments are not a JSON object.',
  'cut-off': 'The call was cut off by the token limit.',
  'invented-message': 'Your text held an incoming message that nobody sent, so no call of that round runs.',
  'last-round': 'No call runs in the last round of a turn.',
  'prose-gone': "This round's text has already been posted, so a send would say it twice. Send in your next round.",
};

/** `made` counts the tools that a script had called. */
export function interruptedResult(made: [tool: string, times: number][] | undefined): string {
  const calls = made?.map(([tool, times]) => (times > 1 ? `${tool} (${times}×)` : tool)).join(', ');
  return `The call was interrupted, outcome unknown. Check before you repeat it.${calls ? ` The script had called: ${calls}.` : ''}`;
}
