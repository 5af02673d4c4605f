import { useState } from 'preact/hooks';
import type { DraftView, StepView } from '../views.ts';
import { useAnswer } from './ask.ts';
import { useWhileLive } from './connection.ts';
import type { Cursor } from './cursor.ts';
import { DraftList } from './draft-list.tsx';
import { classes, count, dateTime } from './format.ts';
import { Scroller } from './scroller.tsx';
import { StepDetails } from './step-details.tsx';
import { OutsideTurn, TurnDetails } from './turn-details.tsx';

const DRAFTS_PAGE = 50;
/** Another agent's drafts, and an operator's dismissals, change with no step of the agent in view. */
const DRAFTS_MS = 3000;

interface Props {
  view?: StepView;
  cursor: Cursor;
  hasDrafts?: boolean;
}

export function Details({ view, cursor: { at, goTo, toDraft }, hasDrafts }: Props) {
  const [tab, setTab] = useState<'turn' | 'drafts'>('turn');
  const [before, setBefore] = useState<string>();
  const [tall, setTall] = useState(false);
  const [polls, setPolls] = useState(0);
  useWhileLive(DRAFTS_MS, () => setPolls(polls + 1));
  const question = hasDrafts ? { before, limit: DRAFTS_PAGE + 1 } : undefined;
  const { answer: drafts = [], problem } = useAnswer('drafts', question, `${at?.last} ${polls}`);
  const hasOlder = drafts.length > DRAFTS_PAGE;

  function toTurn({ agent, id }: DraftView): void {
    toDraft(agent, id);
    setTab('turn');
  }

  return (
    <div class={classes({ details: true, tall })}>
      <section aria-label="Turn and drafts">
        <h2>
          <button aria-pressed={tab === 'turn'} onClick={() => setTab('turn')}>
            Turn {view?.turn?.turnId}
          </button>
          {hasDrafts && (
            <button aria-pressed={tab === 'drafts'} onClick={() => setTab('drafts')}>
              Open drafts{' '}
              {drafts.length > 0 && (
                <span class="badge drafted">{hasOlder || before ? `${DRAFTS_PAGE}+` : drafts.length}</span>
              )}
            </button>
          )}
        </h2>
        <Scroller subject={tab === 'turn' ? `turn ${view?.turn?.turnId}` : `drafts ${before}`}>
          {tab === 'turn' ? (
            view &&
            (view.turn ? (
              <TurnDetails turn={view.turn} now={view.step.seq} goTo={goTo} />
            ) : (
              <OutsideTurn messages={view.messages} />
            ))
          ) : (
            <>
              {before && (
                <button class="more" onClick={() => setBefore(undefined)}>
                  Newest drafts
                </button>
              )}
              {problem ? (
                <p class="empty">{problem}</p>
              ) : (
                <DraftList drafts={drafts.slice(0, DRAFTS_PAGE)} toTurn={toTurn} />
              )}
              {hasOlder && (
                <button class="more" onClick={() => setBefore(drafts[DRAFTS_PAGE - 1]!.id)}>
                  Older drafts
                </button>
              )}
            </>
          )}
        </Scroller>
      </section>
      <section class="step" aria-label="This step">
        <h2>
          <span>Step {view && count(view.step.seq)}</span>
          <code>{view?.step.event.type}</code>
          <time>{view && dateTime(view.step.at)}</time>
          <button class="resize" onClick={() => setTall(!tall)}>
            {tall ? 'Shrink' : 'Enlarge'}
          </button>
        </h2>
        <Scroller subject={`${view?.step.seq} ${view?.step.agent}`}>{view && <StepDetails view={view} />}</Scroller>
      </section>
    </div>
  );
}
