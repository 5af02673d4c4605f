import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Row } from '../views.ts';
import { useAnswer } from './ask.ts';
import type { Cursor } from './cursor.ts';
import { classes, count, dateTime, dayOf, minuteOf, ZONE } from './format.ts';
import { Message } from './message.tsx';
import { Sentence } from './text.tsx';

/** The list holds the cursor's page and one on each side, however long the journal is. */
const PAGE = 40;

interface Heading {
  text: string;
  at: number;
  isTurn: boolean;
  failed?: boolean;
}

function titleOf({ starts, inTurn, messages }: Row, above: Heading | undefined): string | undefined {
  if (inTurn) return starts;
  if (messages.length > 0) return messages.some(({ wakes }) => wakes) ? 'Arrived' : 'Woke nobody';
  return above?.isTurn ? 'Between turns' : undefined;
}

/** By the step that each stands above. Nothing outside a turn comes under that turn's. */
function headingsOf(rows: Row[]): Map<number, Heading> {
  const headings = new Map<number, Heading>();
  let above: Heading | undefined;
  for (const row of rows) {
    const text = titleOf(row, above);
    const repeats = !row.starts && above && above.text === text && dayOf(above.at) === dayOf(row.at);
    if (text && !repeats) headings.set(row.seq, (above = { text, at: row.at, isTurn: row.inTurn }));
    if (row.fails && above?.isTurn) above.failed = true;
  }
  return headings;
}

const HeadingLine = ({ heading: { text, at, isTurn, failed } }: { heading: Heading }) => (
  <h3 title={text} class={classes({ between: !isTurn })}>
    <span>{text}</span>
    {failed && <b class="badge failed">failed</b>}
    <time>{minuteOf(at)}</time>
  </h3>
);

function RowContent({ row: { type, text, messages, inTurn, fails, fates } }: { row: Row }) {
  if (messages.some(({ said }) => said)) {
    const areMixed = inTurn || messages.some(({ wakes }) => wakes);
    return (
      <span class="messages">
        {messages.map((message) => (
          <span>
            <Message message={message} />
            {areMixed && !message.wakes && <small>woke nobody</small>}
          </span>
        ))}
      </span>
    );
  }
  return (
    <>
      <b class={classes({ bad: fails })}>{type}</b>
      <span>
        <Sentence text={text} />
      </span>
      {[...new Set(fates)].map((fate) => (
        <i class={`dot ${fate}`} role="img" aria-label={fate} />
      ))}
    </>
  );
}

export function Timeline({ cursor: { at, isEmpty, goTo } }: { cursor: Cursor }) {
  const list = useRef<HTMLDivElement>(null);
  const from = at ? Math.max(at.first, (Math.floor(at.seq / PAGE) - 1) * PAGE) : 0;
  const limit = at ? Math.min(3 * PAGE, at.last - from + 1) : 0;
  const { answer: rows = [], problem } = useAnswer('rows', at && { agent: at.agent, seq: from, limit });
  const headings = headingsOf(rows.filter((row) => 'type' in row));

  const current = () => list.current!.querySelector('[aria-current=step]');
  const reveal = () => current()?.scrollIntoView({ block: 'nearest' });
  useLayoutEffect(reveal, [at?.agent, at?.seq, rows[0]?.seq, rows.some(({ seq }) => seq === at?.seq)]);
  useLayoutEffect(() => void (at?.following && reveal()), [at?.following, rows]);

  /** Whoever scrolls back from the newest step is reading, so the next step must not take the list away. */
  function onScroll(): void {
    const top = current()?.getBoundingClientRect().top ?? 0;
    if (at?.following && top > list.current!.getBoundingClientRect().bottom) goTo(at.seq);
  }

  const more = (seq: number, label: string) => (
    <button class="more" onClick={() => goTo(seq)}>
      {label}
    </button>
  );

  return (
    <section class="timeline" aria-label="Timeline">
      <h2>
        Timeline <small>Times are in {ZONE}</small>
      </h2>
      <div class="scrolls" ref={list} onScroll={onScroll}>
        {isEmpty && <p class="empty">The journal is empty.</p>}
        {problem && <p class="note">{problem}</p>}
        {at && from > at.first && more(from - 1, 'Earlier steps')}
        {rows.map((row) =>
          'damage' in row ? (
            <p key={row.seq} class="note">
              Step {count(row.seq)} cannot be read. {row.damage}
            </p>
          ) : (
            <div key={row.seq}>
              {headings.has(row.seq) && <HeadingLine heading={headings.get(row.seq)!} />}
              <button
                class={classes({ row: true, 'in-turn': row.inTurn })}
                aria-current={row.seq === at?.seq && 'step'}
                title={`${dateTime(row.at)}\n${row.text}`}
                onClick={() => goTo(row.seq)}
              >
                <small>{count(row.seq)}</small>
                <RowContent row={row} />
              </button>
            </div>
          ),
        )}
        {at && from + limit <= at.last && more(from + limit, 'Later steps')}
      </div>
    </section>
  );
}
