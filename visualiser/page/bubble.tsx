import { useState } from 'preact/hooks';
import type { EntryView } from '../chat-views.ts';
import { useAnswer } from './ask.ts';
import { DraftCommands } from './draft-list.tsx';
import { Author, Badge, Fate, Said } from './entry.tsx';
import { classes, dateTime, ZONE } from './format.ts';
import { hrefOfEntry, hrefOfStep } from './route.ts';
import { Sentence, Words } from './text.tsx';

function Story({ entry: { agent, seq, id, fate } }: { entry: EntryView }) {
  const { answer, problem } = useAnswer('story', { agent, seq: seq!, messageId: id!, zone: ZONE }, fate);
  if (answer === undefined) return <p class="empty">{problem ?? 'Reading…'}</p>;
  return (
    <pre class="story">
      <Sentence text={answer} />
    </pre>
  );
}

/** Where all went as usual, the badge says enough, and the exceptions stand out. */
function Outcome({ entry, query, namesAgent }: { entry: EntryView; query?: string; namesAgent: boolean }) {
  const [isTold, tell] = useState(false);
  const { kind, id, family, mood, draftId, turn, wakes, commands } = entry;
  const isUsual = mood === 'done' && draftId === undefined;
  return (
    <>
      <p class="fate">
        {namesAgent && <b>{family} </b>}
        <Badge entry={entry} /> {!isUsual && <Fate entry={entry} />}{' '}
        {/* Back then returns to this entry, however far up the chat it is. */}
        <a href={hrefOfStep(entry)} onClick={() => history.replaceState(null, '', hrefOfEntry(entry, query))}>
          {turn && wakes !== false ? 'Turn and charts' : 'Step and charts'}
        </a>{' '}
        {kind === 'message' && id !== null && (
          <button class="link" aria-expanded={isTold} onClick={() => tell(!isTold)}>
            Why?
          </button>
        )}
      </p>
      {commands && (
        <p class="fate">
          <DraftCommands commands={commands} isUnconfirmed={entry.posted === 'maybe'} />
        </p>
      )}
      {isTold && <Story entry={entry} />}
    </>
  );
}

/** One thing that was said. `copies` has its entry for each agent that got it. */
export function Bubble({ copies, query, isMarked }: { copies: EntryView[]; query?: string; isMarked: boolean }) {
  const entry = copies[0]!;
  const { kind, id, messageId, at, posted, note } = entry;
  return (
    <article
      class={classes({ bubble: true, post: kind === 'post', unposted: note ?? (posted && posted !== 'yes') })}
      aria-current={isMarked}
      tabIndex={isMarked ? -1 : undefined}
    >
      <p class="about">
        <Author entry={entry} />
        <time title={dateTime(at)}>{dateTime(at).slice(11, 16)}</time>
        {note && <small>seen only by {entry.family}</small>}
        <small>
          <Words text={messageId ?? id ?? ''} />
        </small>
      </p>
      <Said entry={entry} />
      {copies.map((copy) => (
        <Outcome key={copy.agent} entry={copy} query={query} namesAgent={copies.length > 1} />
      ))}
    </article>
  );
}
