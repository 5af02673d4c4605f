import { useState } from 'preact/hooks';
import { Approvals } from './approvals.tsx';
import { useAnswer } from './ask.ts';
import { useConnectionChecks, useWhileLive } from './connection.ts';
import { Conversations } from './conversations.tsx';
import { useWindowEvent } from './hooks.ts';
import { Links } from './links.tsx';
import { Notices } from './notices.tsx';
import { RoomPanel } from './room-panel.tsx';
import { hrefOf, useRoute, type View } from './route.ts';
import { Schedules } from './schedules.tsx';
import { SearchBox } from './search-box.tsx';
import { Steps } from './steps.tsx';

const APPROVALS_MS = 2000;

const TITLES: Record<View, string> = {
  chats: 'Conversations',
  approvals: 'Approvals',
  schedules: 'Schedules',
  links: 'Between agents',
  steps: 'Charts',
};

export function App() {
  useConnectionChecks();
  const route = useRoute();
  const { view } = route;
  const [problem, setProblem] = useState<string>();
  const [searches, setSearches] = useState(0);
  const [polls, setPolls] = useState(0);
  const { answer: source } = useAnswer('overview', {});
  const pending = useAnswer('approvals', {}, `${view} ${polls}`);
  const waiting = pending.answer?.length ?? 0;
  useWhileLive(APPROVALS_MS, () => setPolls(polls + 1));
  // A field keeps the page's keys for itself, so there must be a way out of it.
  useWindowEvent('keydown', ({ key, target }) => key === 'Escape' && (target as HTMLElement).blur());

  return (
    <div class={`app shows-${view}`}>
      <header>
        <h1>
          <img src="icon.svg" alt="" /> Sayso
        </h1>
        <nav aria-label="Views">
          {(Object.keys(TITLES) as View[]).map((each) => (
            <a href={hrefOf({ view: each })} aria-current={each === view && 'page'}>
              {TITLES[each]} {each === 'approvals' && waiting > 0 && <span class="badge drafted">{waiting}</span>}
            </a>
          ))}
        </nav>
        <SearchBox query={route.query} onRepeat={() => setSearches(searches + 1)} />
      </header>
      <Notices problem={view === 'approvals' ? pending.problem : problem} redacted={source?.redacted} />
      {view === 'chats' && <Conversations route={route} searches={searches} />}
      {view === 'approvals' && <Approvals pending={pending.answer} />}
      {view === 'schedules' && source && <Schedules isKnown={source.hasSchedules} />}
      {view === 'links' && <Links />}
      {view === 'steps' && <Steps hasDrafts={source?.hasDrafts} report={setProblem} />}
      {source?.hasRoom && <RoomPanel view={view} />}
    </div>
  );
}
