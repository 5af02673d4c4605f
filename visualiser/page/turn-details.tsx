import type { ComponentChild } from 'preact';
import type { CallStory, Moment, RoundStory } from '../../journal/story/story.ts';
import type { Usage } from '../../protocol/messages.ts';
import type { TurnView } from '../views.ts';
import { classes, count, duration } from './format.ts';

interface Props {
  turn?: TurnView;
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

const roundText = ({ outcome, started, ended, usage }: RoundStory) =>
  joined(outcome !== 'ended' && outcome, took(started, ended), usage && tokens(usage));

const callText = ({ name, input, refusal, called, result }: CallStory) => (
  <>
    <code>
      {name} {input}
    </code>{' '}
    {joined(refusal ? `refused: ${refusal}` : (result?.outcome ?? 'no result'), took(called, result))}
  </>
);

export function TurnDetails({ turn, now, goTo }: Props) {
  if (!turn) {
    return (
      <p class="empty">
        This step is outside any turn. <kbd>[</kbd> and <kbd>]</kbd> go to the nearest ones.
      </p>
    );
  }
  const { started, ended, segments, routes, rounds, incidents, outgoing } = turn;
  type Line = [Moment, string, ComponentChild];
  const lines = [
    ...routes.map((route): Line => [route, 'Route', route.text]),
    ...rounds.flatMap((round, index): Line[] => [
      [round.ended ?? round.started, `Round ${index + 1}`, roundText(round)],
      ...round.calls.map((call): Line => [
        call.called,
        call.parent === undefined ? 'Call' : 'Script call',
        callText(call),
      ]),
    ]),
    ...incidents.map((incident): Line => [incident, 'Incident', incident.text]),
    ...outgoing.map((sent): Line => [sent, 'Stream', sent.text]),
    ...(ended ? [[ended, 'End', ended.text] satisfies Line] : []),
  ].sort(([a], [b]) => a.seq - b.seq);

  return (
    <>
      <p class="lead">
        Woken by {turn.wokenBy} <small>{joined(took(started, ended) ?? 'under way', tokens(turn.usage))}</small>
      </p>
      {segments.map(({ text, fate, where, draft, cause, written, settled, messageId }) => (
        <article class={classes({ segment: true, [fate]: true, later: written.seq > now })}>
          <blockquote>{text ?? <small>The log does not hold these words.</small>}</blockquote>
          <div>
            <button
              class={`badge ${fate}`}
              title="Go to the step that settled it"
              onClick={() => goTo((settled ?? written).seq)}
            >
              {fate}
            </button>{' '}
            {joined(draft?.reason, draft?.unconfirmed && 'may have been posted', where, messageId)}
            <p>because {cause}</p>
          </div>
        </article>
      ))}
      {ended && segments.length === 0 && <p class="empty">It wrote no prose.</p>}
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
