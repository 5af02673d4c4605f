import { ANY_APPROVAL } from '../../protocol/search.ts';
import type { ApprovalView, EntryView } from '../chat-views.ts';
import { ask } from './ask.ts';
import { Fate } from './entry.tsx';
import { fromNow, minuteOf } from './format.ts';
import { ListEnd } from './list-end.tsx';
import { usePages } from './pages.ts';
import { hrefOf, hrefOfStep } from './route.ts';
import { Sentence, Words } from './text.tsx';

const PAGE = 20;

/** `entry` is its place in the journal, if the list has been read that far. */
function Pending({ approval, entry }: { approval: ApprovalView; entry?: EntryView }) {
  const { id, family, tool, input, conversation, where, people, approvers, requestedAt, expiresAt } = approval;
  return (
    <article class="card">
      <p class="about">
        <b class="badge pending">Waiting</b>
        <b>
          {family} asks to run <Words text={tool} />
        </b>
        <a href={hrefOf({ conversation, near: Math.ceil(requestedAt) })}>
          <Words text={where} />
        </a>
        <time>{minuteOf(requestedAt)}</time>
      </p>
      <pre>
        <Sentence text={input} />
      </pre>
      <p class="fate">
        {people.length > 0 && <Sentence text={`It is for ${people.join(', ')}. `} />}
        <Sentence text={`It can be answered by ${[...approvers, 'the operator'].join(' or ')}, `} />
        until {minuteOf(expiresAt)} ({fromNow(expiresAt)}). To answer, give <code class="command">{id}</code> to{' '}
        <code>sayso approvals approve</code> or <code>deny</code>.{' '}
        <a href={entry ? hrefOfStep(entry) : hrefOf({ query: id })}>Turn and charts</a>
      </p>
    </article>
  );
}

const Recorded = ({ entry }: { entry: EntryView }) => (
  <article class="card">
    <p class="about">
      <b>
        {entry.author} asked to run <Words text={entry.text ?? 'a tool'} />
      </b>
      {entry.conversation && (
        <a href={hrefOf({ conversation: entry.conversation, near: Math.ceil(entry.at) })}>
          <Words text={entry.where!} />
        </a>
      )}
      <small>{entry.id}</small>
      <time>{minuteOf(entry.at)}</time>
    </p>
    <p class="fate">
      <Fate entry={entry} /> <a href={hrefOfStep(entry)}>Turn and charts</a>
    </p>
  </article>
);

/** A store lists the calls that wait, with their arguments. The others, and all of a log's, come from the journal. */
export function Approvals({ pending = [] }: { pending?: ApprovalView[] }) {
  const pages = usePages({ read: (page) => ask('search', { query: ANY_APPROVAL, ...page }), limit: PAGE, live: true });
  const entries = (pages.items ?? []).filter(({ kind }) => kind === 'approval');
  const others = entries
    .filter((entry) => !pending.some(({ id }) => id === entry.id))
    .sort((a, b) => Number(b.mood === 'waiting') - Number(a.mood === 'waiting'));
  return (
    <main class="cards scrolls" aria-label="Approvals">
      {pending.map((approval) => (
        <Pending key={approval.id} approval={approval} entry={entries.find(({ id }) => id === approval.id)} />
      ))}
      {others.map((entry) => (
        <Recorded key={entry.id} entry={entry} />
      ))}
      <ListEnd
        pages={pages}
        empty={pending.length > 0 ? undefined : 'No call has needed approval.'}
        more="Older approvals"
      />
    </main>
  );
}
