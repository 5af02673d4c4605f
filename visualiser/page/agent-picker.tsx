import { useState } from 'preact/hooks';
import { ask, useAnswer } from './ask.ts';
import type { Cursor } from './cursor.ts';
import { count } from './format.ts';

/** There may be thousands of forks, so the server filters them. */
export function AgentPicker({ cursor }: { cursor: Cursor }) {
  const [filter, setFilter] = useState<string>();
  const { answer } = useAnswer('overview', filter === undefined ? undefined : { filter });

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
        ask('overview', { filter: filter ?? '' }).then(
          ({ agents }) => choose(agents[0]?.agent),
          () => choose(filter),
        );
      }}
      onFocusOut={({ currentTarget, relatedTarget }) => {
        if (!currentTarget.contains(relatedTarget as Node)) setFilter(undefined);
      }}
      onKeyDown={({ key }) => key === 'Escape' && choose(undefined)}
    >
      <input
        aria-label="Agent"
        placeholder="Filter agents"
        value={filter ?? cursor.at?.agent ?? ''}
        onFocus={() => setFilter('')}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      {filter !== undefined && answer && (
        // Not every browser gives a pressed button the focus, and the list closes when it loses that.
        <div class="popup" onMouseDown={(event) => event.preventDefault()}>
          {answer.agents.map(({ agent, first, last }) => (
            <button type="button" class="line" onClick={() => choose(agent)}>
              <span>{agent}</span>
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
