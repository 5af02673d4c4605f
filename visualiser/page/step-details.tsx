import type { ComponentChild } from 'preact';
import type { Transition } from '../transitions.ts';
import type { StepView } from '../views.ts';

function List({ title, items }: { title: string; items: ComponentChild[] }) {
  if (items.length === 0) return null;
  return (
    <div class="facts">
      <h3>{title}</h3>
      <ul aria-label={title}>
        {items.map((item) => (
          <li>{item}</li>
        ))}
      </ul>
    </div>
  );
}

const transitionLine = ({ source, target, event, guard }: Transition) => (
  <>
    <b>{source}</b> {target && <b>→ {target.split('.').at(-1)} </b>}
    <small>
      {event} {guard && `[${guard}]`}
    </small>
  </>
);

export function StepDetails({ view }: { view: StepView }) {
  const { step, text, effects, taken, changes, unreplayed } = view;
  return (
    <>
      <p class="lead">{text}</p>
      {unreplayed && <p class="note">Only the recorded states are lit. {unreplayed}</p>}
      <List title="Effects" items={effects} />
      <List title="Transitions" items={taken.map(transitionLine)} />
      <List
        title="Changed"
        items={changes.map(({ path, before, after }) => (
          <code>
            {path} {before && <del>{before}</del>} {after && <ins>{after}</ins>}
          </code>
        ))}
      />
      <List
        title="Words"
        items={Object.entries(step.words ?? {}).map(([id, words]) => (
          <>
            <code>{id}</code> <span class="words">{words}</span>
          </>
        ))}
      />
      <details>
        <summary>As recorded</summary>
        <pre>{JSON.stringify(step, null, 2)}</pre>
      </details>
    </>
  );
}
