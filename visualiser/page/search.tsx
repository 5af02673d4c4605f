import { useRef, useState } from 'preact/hooks';
import type { Found } from '../views.ts';
import { ask, problemOf } from './ask.ts';
import type { Cursor } from './cursor.ts';
import { ZONE } from './format.ts';
import { useWindowEvent } from './hooks.ts';
import { AgentName, Sentence } from './text.tsx';

/** Goes to the turn that answered a message, and tells that message's story. */
export function Search({ cursor }: { cursor: Cursor }) {
  const input = useRef<HTMLInputElement>(null);
  const [result, setResult] = useState<Found[] | string>();

  async function search(messageId: string): Promise<void> {
    setResult('Searching…');
    const found = await ask('find', { messageId, zone: ZONE }).catch(problemOf);
    setResult(found.length > 0 ? found : `No agent's journal has a message with the id "${messageId}".`);
    const [first] = typeof found === 'string' ? [] : found;
    if (!first) return;
    cursor.open(first.agent, first.seq);
    input.current!.blur();
  }

  useWindowEvent('pointerdown', ({ target }) => (target as Element).closest('.search') || setResult(undefined));
  useWindowEvent('keydown', (event) => {
    if (event.key === 'Escape') setResult(undefined);
    if (event.key !== '/' || (event.target as Element).matches('input:not([type=range])')) return;
    event.preventDefault();
    input.current!.focus();
  });

  return (
    <form
      class="search dropdown"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        void search(input.current!.value.trim());
      }}
    >
      <input ref={input} aria-label="Message id" placeholder="Why? Enter a message id" required />
      {result && (
        <div class="popup" role="status">
          {typeof result === 'string' ? (
            <p class="empty">{result}</p>
          ) : (
            result.map(({ agent, label, seq, story }) => (
              <>
                <pre>
                  <Sentence text={story} />
                </pre>
                {result.length > 1 && (
                  <button type="button" onClick={() => cursor.open(agent, seq)}>
                    Go to step {seq} of <AgentName label={label} />
                  </button>
                )}
              </>
            ))
          )}
        </div>
      )}
    </form>
  );
}
