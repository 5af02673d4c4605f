import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { GateVerdict } from '../../protocol/events.ts';
import { describeCallEnd } from './describe-call.ts';
import { GATED, QUESTION_STATES } from './describe-effect.ts';
import type { MessageStory } from './message.ts';
import { describeCauses, describeEnding, describeTime, plural, type TimeWriter } from './phrases.ts';
import type { CallStory, SegmentStory, TurnStory } from './story.ts';
import { describeFormerDraft, describeVerdict } from './verdict.ts';

type Drafts = MessageStory['drafts'];

const DEFAULT_RULES: Record<Exclude<GateVerdict['rule'], number>, string> = {
  own: "the default for the agent's own messages",
  addressed: 'the default for a message that addresses the agent',
  unscoped: 'the default for an event that names no conversation',
  ambient: 'the default for a message that does not address the agent (no "wake" rule matched)',
  brake: 'the loop brake',
  restore: 'the rule that a message from before a restore may have been answered already',
  'tuned-out': 'the rule that its channel is tuned out, so a side agent reads it',
  'fork-home': 'the rule that its conversation belongs to a fork',
};

const PARKED: Partial<Record<string, string>> = {
  paused: 'paused',
  asleep: 'asleep',
  coolingDown: "cooling down at the provider's request",
};

const quote = (text: string) => `"${inline(text, 200)}"`;
const row = (label: string, text: string) => `  ${label.padEnd(7)} ${text}`;

function gate({ decision, facts: { gate } }: MessageStory): string {
  if (decision === 'braked') return `${GATED.braked}: only bots had been speaking there, turn after turn`;
  const rule = typeof gate.rule === 'number' ? `the config's rule wake[${gate.rule}]` : DEFAULT_RULES[gate.rule];
  const pause = decision === 'debounce' ? ` of ${gate.debounceMs} ms` : '';
  return `${GATED[decision]}${pause}, by ${rule}`;
}

function unread(
  { agent, decision }: MessageStory,
  now: MessageStory['reading'] & { state: 'unread' },
  time: TimeWriter,
): string {
  const { agentState, until, running } = now;
  const parked = PARKED[agentState];
  const waits = [];
  if (decision === 'store' || decision === 'braked') waits.push('it waits for something else to wake the agent');
  else if (agentState === 'inTurn') waits.push('the agent is in a turn, and will see it at a tool boundary or after');
  else if (!parked) waits.push(decision === 'debounce' ? 'its pause is not over' : 'its turn has not started');
  if (parked) {
    const remedy = `sayso ${agentState === 'paused' ? 'resume' : 'nudge'} ${inline(agent.split('/')[0]!)}`;
    waits.push(`the agent is ${parked}${until ? ` until ${time(until)}` : ''} (\`${remedy}\` ends that)`);
  }
  if (running === false) waits.push('the host is not running');
  return `not yet: ${waits.join('; ')}`;
}

function reading(story: MessageStory, time: TimeWriter): string {
  const { reading, arrived } = story;
  if (reading.state === 'unread') return unread(story, reading, time);
  const when = `at ${time(reading.at)} (step ${reading.seq})`;
  if (reading.state === 'shown') {
    const parked = PARKED[arrived.agentState];
    return `${when}${reading.midTurn ? ', in mid-turn' : ''}${parked ? `; the agent was ${parked} when it came` : ''}`;
  }
  if (reading.state === 'left') return `left for a later request, ${when}: more was unread than one shows`;
  if (reading.state === 'counted') return `only counted, ${when}: more was unread than a request shows`;
  return `never: it was withdrawn (replaced or retracted) while unread, ${when}`;
}

const call = (story: CallStory) => `${story.name} ${describeCallEnd(story) ?? 'has no result'}`;

function draftState({ id, draft }: SegmentStory, drafts: Drafts): string {
  if (!drafts) return `Draft ${id} began as ${draft?.unconfirmed ? 'unconfirmed' : 'held'}.`;
  const now = drafts.find((known) => known.id === id);
  if (!now) return `There is no draft ${id} now: it has expired, or an earlier draft already held these words.`;
  return `Draft ${id} is now ${now.state}${now.state === 'delivered' && now.place ? ` to ${describeConversation(now.place)}` : ''}.`;
}

function segment(story: SegmentStory, drafts: Drafts): string[] {
  const former = describeFormerDraft(story);
  const { id, text, source, messageId, draft } = story;
  const lines = [
    row(
      source === 'tool' || source === 'resend' || source === 'program' ? 'Sent' : 'Wrote',
      text === undefined ? id : quote(text),
    ),
    row('', describeVerdict(story)),
  ];
  if (messageId !== undefined) lines.push(row('', `It is message ${inline(messageId)}.`));
  if (former) lines.push(row('', former));
  if (draft && source !== 'resend' && (drafts || !former)) lines.push(row('', draftState(story, drafts)));
  return lines;
}

function turn(story: TurnStory, drafts: Drafts, isSequel: boolean, time: TimeWriter): string[] {
  const { turnId, causes, started, routes, rounds, segments, incidents, usage, ended } = story;
  const happenings = [
    ...routes.map(({ seq, text }) => ({ seq, lines: [row('Route', text)] })),
    ...incidents.map(({ seq, text }) => ({ seq, lines: [row('Then', text)] })),
    ...segments.map((each) => ({ seq: each.written.seq, lines: segment(each, drafts) })),
    ...rounds.flatMap(({ calls }) => calls.map((each) => ({ seq: each.called.seq, lines: [row('Call', call(each))] }))),
  ].sort((a, b) => a.seq - b.seq);
  const cost = `${plural(rounds.length, 'request')}, ${plural(usage.inputTokens, 'token')} in and ${usage.outputTokens} out`;
  return [
    '',
    `${isSequel ? 'Carried on by turn' : 'Turn'} ${turnId} (step ${started.seq}), woken by ${describeCauses(causes)}`,
    ...happenings.flatMap(({ lines }) => lines),
    ...(ended && segments.length === 0 ? [row('Wrote', 'no prose')] : []),
    row(
      'Ended',
      ended
        ? `${describeEnding(ended.ending, time)} (${ended.at - started.at} ms, ${cost})`
        : `not yet (so far ${cost})`,
    ),
  ];
}

const APOLOGY_FOR = { delayed: 'the delay', failed: 'giving up' };
const POSTED = { delivered: 'was posted', failed: 'could not be posted', unknown: 'may have been posted' };

function aftermath({ turns, more, question }: MessageStory): string[] {
  const later = more ? ['', 'Later turns carried it on further.'] : [];
  if (question) {
    const detail = question.state === 'answered' ? undefined : (question.limit ?? question.detail);
    return [
      ...later,
      '',
      ...question.apologies.map(({ line, outcome }) => `An apology for ${APOLOGY_FOR[line]} ${POSTED[outcome]}.`),
      `The question ${QUESTION_STATES[question.state]}${detail ? `. Last held up by: ${inline(detail, 300).replace(/\.$/, '')}` : ''}.`,
    ];
  }
  const kind = turns.at(-1)?.ended?.ending.kind;
  if (more || (kind !== 'failed' && kind !== 'refused')) return later;
  return ['', "No turn has carried it on yet. The agent's next one will, and `sayso nudge` starts one."];
}

/** A message's story in plain words. Nobody else's words can break a line of it. */
export const describeMessage = (story: MessageStory): string => describeMessageWith(describeTime, story);

export function describeMessageWith(time: TimeWriter, story: MessageStory): string {
  const { agent, messageId, text, facts, arrived, turns, drafts } = story;
  const where = facts.conversation ? ` in ${describeConversation(facts.conversation)}` : '';
  return [
    `${facts.revision ? 'A revision of message' : 'Message'} ${inline(messageId)} reached ${inline(agent)}${where}`,
    ...(text === undefined ? [] : [row('Said', quote(text))]),
    ...(facts.person === undefined ? [] : [row('By', inline(facts.person, 300))]),
    row('Came', `at ${time(arrived.at)} (step ${arrived.seq})`),
    row('Gate', gate(story)),
    row('Read', reading(story, time)),
    ...turns.flatMap((each, index) => turn(each, drafts, index > 0, time)),
    ...aftermath(story),
  ].join('\n');
}
