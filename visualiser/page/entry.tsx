/** The parts of a message or a post, as every list shows them. */
import type { EntryView } from '../chat-views.ts';
import { useConnection } from './connection.ts';
import { directionOf, Sentence, Words } from './text.tsx';

/** Each has the class of its colour. */
type Status = [label: string, colour: string];

const POSTS: Record<NonNullable<EntryView['posted']>, Status> = {
  yes: ['Posted', 'published'],
  later: ['Draft, delivered later', 'published'],
  'not yet': ['Not posted yet', 'pending'],
  maybe: ['May have been posted', 'drafted'],
  partly: ['Partly posted', 'drafted'],
  never: ['Never posted', 'drafted'],
};

const MESSAGES: Record<EntryView['mood'], Status> = {
  done: ['Answered', 'published'],
  waiting: ['Waiting', 'pending'],
  silent: ['No reply', 'dismissed'],
  failed: ['Not answered', 'failed'],
};

const KINDS = { post: 'Post', turn: 'Turn', approval: 'Approval', schedule: 'Schedule' };

const APOLOGIES = { delayed: 'The host’s apology for the delay.', failed: 'The host’s apology for giving up.' };

function statusOf({ kind, mood, posted }: EntryView): Status {
  if (posted) return POSTS[posted];
  return kind === 'message' ? MESSAGES[mood] : [KINDS[kind], MESSAGES[mood][1]];
}

export function Badge({ entry }: { entry: EntryView }) {
  const [label, colour] = statusOf(entry);
  return <b class={`badge ${colour}`}>{label}</b>;
}

export function Fate({ entry: { kind, fate, mood } }: { entry: EntryView }) {
  const isStalled = useConnection().state === 'stopped' && mood === 'waiting' && !fate.includes('is not running');
  // A schedule's own sentence has its time in UTC.
  const text = kind === 'schedule' ? 'The time shown is that of its next run.' : fate;
  return <Sentence text={isStalled ? `${text} The host is not running.` : text} />;
}

export const Author = ({ entry: { author, person } }: { entry: EntryView }) => (
  <b title={person}>
    <Words text={author ?? person ?? 'Someone'} />
  </b>
);

export function Said({ entry: { kind, text, cutAt, apology } }: { entry: EntryView }) {
  if (kind === 'turn') return null;
  return (
    <p class="said words" dir={directionOf(text ?? '')}>
      {text ? (
        <Words text={text} />
      ) : (
        <small>{apology ? APOLOGIES[apology] : 'The journal does not hold these words.'}</small>
      )}
      {cutAt && <small>… A log keeps only the first {cutAt} characters.</small>}
    </p>
  );
}
