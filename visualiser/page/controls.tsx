import { useConnection } from './connection.ts';
import type { Cursor } from './cursor.ts';
import { count } from './format.ts';
import { useWindowEvent } from './hooks.ts';

const FOLLOW = { live: 'Live', stopped: 'Host down', log: 'Latest', unreachable: 'Offline' };

export function Controls({ cursor }: { cursor: Cursor }) {
  const { at, goTo, move, toTurn, follow } = cursor;
  const { state = 'log' } = useConnection();
  const keys: Record<string, () => void> = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    k: () => move(-1),
    j: () => move(1),
    '[': () => toTurn(false),
    ']': () => toTurn(true),
    Home: () => goTo(0),
    End: follow,
  };

  useWindowEvent('keydown', (event) => {
    const action = keys[event.key];
    // Many keyboards need Alt or AltGr for a bracket.
    const isShortcut = event.metaKey || ((event.ctrlKey || event.altKey) && !'[]'.includes(event.key));
    if (!action || isShortcut || (event.target as Element).matches('input:not([type=range]), select')) return;
    event.preventDefault();
    action();
  });

  const button = (label: string, key: string, hint: string, path: string) => (
    <button aria-label={label} title={`${label}: ${hint}`} onClick={keys[key]}>
      <svg viewBox="0 0 16 16">
        <path d={path} />
      </svg>
    </button>
  );

  return (
    <fieldset class="controls" disabled={!at}>
      {button('Previous turn', '[', '[', 'M4 3v10M12 3 7 8l5 5')}
      {button('Previous step', 'k', '← or k', 'M10 3 5 8l5 5')}
      {button('Next step', 'j', '→ or j', 'm6 3 5 5-5 5')}
      {button('Next turn', ']', ']', 'M12 3v10M4 3l5 5-5 5')}
      <input
        type="range"
        aria-label="Step"
        min={at?.first}
        max={at?.last}
        value={at?.seq}
        onInput={({ currentTarget }) => goTo(currentTarget.valueAsNumber)}
      />
      <output>{at && `${count(at.seq)} / ${count(at.last)}`}</output>
      <button class={`follow ${state}`} aria-pressed={at?.following} title="End" onClick={follow}>
        {FOLLOW[state]}
      </button>
    </fieldset>
  );
}
