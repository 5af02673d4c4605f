import type { ScheduleView } from '../chat-views.ts';
import { ask } from './ask.ts';
import { fromNow, minuteOf } from './format.ts';
import { ListEnd } from './list-end.tsx';
import { usePages } from './pages.ts';
import { hrefOf } from './route.ts';
import { directionOf, Words } from './text.tsx';

const PAGE = 200;

const SET_BY: Record<ScheduleView['by'], string> = {
  config: 'the config',
  library: 'the program',
  model: 'the agent',
  'tune-out': 'the agent, when it tuned the channel out',
};

function Schedule({ schedule: { id, agent, by, note, cron, dueAt, conversation, where } }: { schedule: ScheduleView }) {
  const place = where && <Words text={where} />;
  return (
    <article class="card">
      <p class="about">
        <b>Next run {minuteOf(dueAt)}</b>
        <span>{dueAt > Date.now() ? fromNow(dueAt) : 'due now'}</span>
        {conversation ? <a href={hrefOf({ conversation })}>{place}</a> : <span>{place}</span>}
        <small>
          <Words text={id} />
        </small>
      </p>
      <p class="said words" dir={directionOf(note)}>
        <Words text={note} />
      </p>
      <p class="fate">
        It wakes {agent} {cron ? ['at the times ', <code>{cron}</code>] : by === 'tune-out' ? 'for a summary' : 'once'},
        and was set by {SET_BY[by]}. <a href={hrefOf({ query: id })}>Its runs</a>
      </p>
    </article>
  );
}

export function Schedules({ isKnown }: { isKnown: boolean }) {
  const pages = usePages({ read: (page) => ask('schedules', page), limit: PAGE, live: true });
  const empty = isKnown ? 'Nothing is scheduled.' : 'A log does not hold schedules. Open the store to see them.';
  return (
    <main class="cards scrolls" aria-label="Schedules">
      {pages.items
        ?.toSorted((a, b) => a.dueAt - b.dueAt)
        .map((schedule) => (
          <Schedule key={schedule.id} schedule={schedule} />
        ))}
      <ListEnd pages={pages} empty={empty} more="More schedules, which may be due sooner" />
    </main>
  );
}
