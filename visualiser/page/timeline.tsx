import { useLayoutEffect, useRef } from 'preact/hooks';
import { useAnswer } from './ask.ts';
import type { Cursor } from './cursor.ts';
import { classes, count, dateTime, timeOfDay } from './format.ts';

/** The list holds the cursor's page and one on each side, however long the journal is. */
const PAGE = 40;

export function Timeline({ cursor: { at, source, goTo } }: { cursor: Cursor }) {
  const list = useRef<HTMLDivElement>(null);
  const from = at ? Math.max(at.first, (Math.floor(at.seq / PAGE) - 1) * PAGE) : 0;
  const limit = at ? Math.min(3 * PAGE, at.last - from + 1) : 0;
  const { answer: rows = [] } = useAnswer('rows', at && { agent: at.agent, seq: from, limit });

  useLayoutEffect(() => {
    list.current!.querySelector('[aria-current=step]')?.scrollIntoView({ block: 'nearest' });
  }, [at?.seq, rows[0]?.seq, rows.length > 0 && at?.following && rows.length]);

  const more = (seq: number, label: string) => (
    <button class="more" onClick={() => goTo(seq)}>
      {label}
    </button>
  );

  return (
    <section class="timeline" aria-label="Timeline">
      <h2>Timeline</h2>
      <div class="scrolls" ref={list}>
        {source && !at && <p class="empty">The journal is empty.</p>}
        {at && from > at.first && more(from - 1, 'Earlier steps')}
        {rows.map((row) => (
          <div key={row.seq}>
            {row.starts && (
              <h3 title={row.starts}>
                <span>{row.starts}</span>
                <time>{timeOfDay(row.at)}</time>
              </h3>
            )}
            <button
              class={classes({ row: true, 'in-turn': row.inTurn })}
              aria-current={row.seq === at?.seq && 'step'}
              title={`${dateTime(row.at)}\n${row.text}`}
              onClick={() => goTo(row.seq)}
            >
              <small>{count(row.seq)}</small>
              <b>{row.type}</b>
              <span>{row.text}</span>
              {[...new Set(row.fates)].map((fate) => (
                <i class={`dot ${fate}`} role="img" aria-label={fate} />
              ))}
            </button>
          </div>
        ))}
        {at && from + limit <= at.last && more(from + limit, 'Later steps')}
      </div>
    </section>
  );
}
