import type { DraftView } from '../views.ts';
import { dateTime } from './format.ts';
import { AgentName, directionOf, Sentence, Words } from './text.tsx';

export const DraftCommands = ({ commands, isUnconfirmed }: { commands: string[]; isUnconfirmed: boolean }) => (
  <>
    {isUnconfirmed ? 'Look there first. Then, where' : 'Where'} you run Sayso:{' '}
    {commands.map((command, index) => [index > 0 && ' or ', <code class="command">{command}</code>])}
  </>
);

function DraftEntry({ draft, toTurn }: { draft: DraftView; toTurn: (draft: DraftView) => void }) {
  const { id, label, text, because, state, createdAt, where, detail, commands } = draft;
  return (
    <article class="segment drafted">
      <blockquote dir={directionOf(text)}>
        <Words text={text} />
      </blockquote>
      <div>
        <span class="badge drafted">{state === 'unconfirmed' ? 'may have been posted' : 'not posted'}</span>{' '}
        {where && <Sentence text={where} />}
        <p>
          <Sentence text={`because ${because}${detail ? `: ${detail}` : ''}`} />
        </p>
        <p>
          <code>{id}</code> of <AgentName label={label} />, {dateTime(createdAt)}{' '}
          <button class="link" onClick={() => toTurn(draft)}>
            Go to its turn
          </button>
        </p>
        <p>
          <DraftCommands commands={commands} isUnconfirmed={state === 'unconfirmed'} />
        </p>
      </div>
    </article>
  );
}

export function DraftList({ drafts, toTurn }: { drafts: DraftView[]; toTurn: (draft: DraftView) => void }) {
  if (drafts.length === 0) return <p class="empty">No draft is open.</p>;
  return (
    <>
      {drafts.map((draft) => (
        <DraftEntry key={draft.id} draft={draft} toTurn={toTurn} />
      ))}
    </>
  );
}
