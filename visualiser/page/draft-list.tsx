import type { Api } from '../views.ts';
import { dateTime } from './format.ts';

export function DraftList({ drafts }: { drafts: Awaited<ReturnType<Api['drafts']>> }) {
  if (drafts.length === 0) return <p class="empty">No draft is open.</p>;
  return (
    <>
      {drafts.map(({ id, agent, text, reason, state, createdAt, where, detail }) => (
        <article class="segment drafted" key={id}>
          <blockquote>{text}</blockquote>
          <div>
            <span class="badge drafted">{state}</span> {reason} {where}
            {detail && <p>{detail}</p>}
            <p>
              <code>{id}</code> of {agent}, {dateTime(createdAt)}
            </p>
          </div>
        </article>
      ))}
      <p class="empty">
        To settle one: <code>sayso drafts resend ID</code> or <code>sayso drafts dismiss ID</code>
      </p>
    </>
  );
}
