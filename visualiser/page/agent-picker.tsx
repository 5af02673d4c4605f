import { useState } from 'preact/hooks';
import { ask, useAnswer } from './ask.ts';
import type { Cursor } from './cursor.ts';
import { count } from './format.ts';
import { AgentName } from './text.tsx';

/** There may be thousands of forks, so the server filters them. */
export function AgentPicker({ cursor }: { cursor: Cursor }) {
  const [filter, setFilter] = useState<string>();
  const { answer, problem } = useAnswer('agents', filter === undefined ? undefined : { filter });

  function choose(agent: string | undefined): void {
    if (agent) cursor.open(agent);
    (document.activeElement as HTMLElement).blur();
    setFilter(undefined);
  }

  return (
    <form
      class="agents dropdown"
      onSubmit={(event) => {
        event.preventDefault();
        // The list in view may still be that of an earlier filter.
        ask('agents', { filter: filter ?? '' }).then(
          ({ agents }) => choose(agents[0]?.agent),
          () => choose(undefined),
        );
      }}
      onFocusOut={({ currentTarget, relatedTarget }) => {
        if (!currentTarget.contains(relatedTarget as Node)) setFilter(undefined);
      }}
    >
      <input
        aria-label="Agent"
        placeholder="Agent or conversation"
        title={cursor.at?.agent}
        value={filter ?? cursor.at?.label ?? ''}
        onFocus={() => setFilter('')}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      {filter !== undefined && !answer && <p class="popup empty">{problem ?? 'Searching…'}</p>}
      {filter !== undefined && answer && (
        // Not every browser gives a pressed button the focus, and the list closes when it loses that.
        <div class="popup" onMouseDown={(event) => event.preventDefault()}>
          {answer.agents.map(({ agent, label, first, last }) => (
            <button type="button" class="line" title={agent} onClick={() => choose(agent)}>
              <span>
                <AgentName label={label} />
              </span>
              <small>{count(last - first + 1)} steps</small>
            </button>
          ))}
          {answer.matches === 0 && <p class="empty">No agent matches.</p>}
          {answer.matches > answer.agents.length && (
            <p class="empty">{count(answer.matches - answer.agents.length)} more. Type to narrow them down.</p>
          )}
        </div>
      )}
    </form>
  );
}
