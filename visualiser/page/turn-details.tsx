import type { ComponentChild } from 'preact';
import type { Moment, RoundStory } from '../../journal/story/story.ts';
import type { Usage } from '../../protocol/messages.ts';
import type { CallView, MessageView, SegmentView, TurnView } from '../views.ts';
import { useConnection } from './connection.ts';
import { classes, count, dateTime, duration } from './format.ts';
import { MessageWithGate } from './message.tsx';
import { directionOf, Quoted, Sentence, Words } from './text.tsx';

interface Props {
  turn: TurnView;
  /** What comes after this step is dimmed. */
  now: number;
  goTo: (seq: number) => void;
}

const took = (from: Moment, to?: Moment) => to && duration(to.at - from.at);

const tokens = ({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }: Usage) =>
  `${count(inputTokens)} tokens in, ${count(outputTokens)} out` +
  (cacheReadTokens + cacheWriteTokens > 0
    ? ` (cache: ${count(cacheReadTokens)} read, ${count(cacheWriteTokens)} written)`
    : '');

const joined = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(' · ');

/** Only a running host can be said to be at work on something that has no end in the journal. */
const UNFINISHED = {
  live: 'is running',
  stopped: 'had not ended when the host went down',
  log: 'has not ended where the log does',
  unreachable: 'had not ended when last seen',
};

const roundText = ({ outcome, started, ended, usage }: RoundStory, unfinished: string) =>
  joined(
    outcome === 'running' ? unfinished : outcome !== 'ended' && outcome,
    took(started, ended),
    usage && tokens(usage),
  );

const callText = ({ name, given, returned, end, called, result, cutOff }: CallView, unfinished: string) => (
  <>
    <code>{name}</code> <span class={classes({ bad: cutOff })}>{joined(end ?? unfinished, took(called, result))}</span>
    {given && <Quoted excerpt={given} />}
    {returned && (
      <Quoted excerpt={{ ...returned, parts: returned.parts.map(({ text }) => ({ name: 'Result', text })) }} />
    )}
  </>
);

function Segment({ segment, now, goTo }: { segment: SegmentView } & Omit<Props, 'turn'>) {
  const { text, fate, where, draft, cause, formerly, written, settled, messageId } = segment;
  return (
    <article class={classes({ segment: true, [fate]: true, later: written.seq > now })}>
      <blockquote dir={directionOf(text ?? '')}>
        {text === undefined ? <small>The log does not hold these words.</small> : <Words text={text} />}
      </blockquote>
      <div>
        <button
          class={`badge ${fate}`}
          title="Go to the step that its turn settled it in"
          onClick={() => goTo((settled ?? written).seq)}
        >
          {fate}
        </button>{' '}
        <Sentence text={joined(draft?.unconfirmed && 'may have been posted', where, messageId)} />
        <p>
          <Sentence text={`because ${cause}${formerly ? `. ${formerly}` : ''}`} />
        </p>
      </div>
    </article>
  );
}

export const OutsideTurn = ({ messages }: { messages: MessageView[] }) => (
  <>
    {messages.map((message) => (
      <p class="lead">
        <MessageWithGate message={message} />
      </p>
    ))}
    <p class="empty">
      This step is outside any turn. <kbd>[</kbd> and <kbd>]</kbd> go to the nearest ones.
    </p>
  </>
);

export function TurnDetails({ turn, now, goTo }: Props) {
  const unfinished = UNFINISHED[useConnection().state ?? 'unreachable'];
  const { started, ended, failed, segments, routes, rounds, calls, incidents, outgoing } = turn;
  type Line = [Moment, string, ComponentChild];
  const told =
    (kind: string) =>
    (line: Moment & { text: string }): Line => [line, kind, <Sentence text={line.text} />];
  const lines = [
    ...routes.map(told('Route')),
    ...rounds.map((round, index): Line => [
      round.ended ?? round.started,
      `Round ${index + 1}`,
      roundText(round, unfinished),
    ]),
    ...calls.map((call): Line => [
      call.called,
      call.parent === undefined ? 'Call' : 'Script call',
      callText(call, unfinished),
    ]),
    ...incidents.map(told('Incident')),
    ...outgoing.map(told('Stream')),
    ...(ended ? [told('End')(ended)] : []),
  ].sort(([a], [b]) => a.seq - b.seq);

  return (
    <>
      <p class="lead">
        Woken by {turn.wokenBy}{' '}
        <small>{joined(dateTime(started.at), took(started, ended) ?? `it ${unfinished}`, tokens(turn.usage))}</small>
      </p>
      {ended && failed && (
        <p class="note">
          <Sentence text={`The turn ended because ${ended.text}`} />
        </p>
      )}
      {segments.map((segment) => (
        <Segment segment={segment} now={now} goTo={goTo} />
      ))}
      {ended && !failed && segments.length === 0 && <p class="empty">It wrote no prose.</p>}
      {lines.map(([{ seq, at }, kind, text]) => (
        <button class={classes({ line: true, later: seq > now })} onClick={() => goTo(seq)}>
          <b>{kind}</b>
          <span>{text}</span>
          <small>+{duration(at - started.at)}</small>
        </button>
      ))}
    </>
  );
}
