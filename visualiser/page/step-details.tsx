import type { ComponentChild } from 'preact';
import type { Transition } from '../transitions.ts';
import type { StepView } from '../views.ts';
import { MessageWithGate } from './message.tsx';
import { Quoted, Sentence } from './text.tsx';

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
  const { step, text, effects, messages, words, taken, changes, unreplayed } = view;
  return (
    <>
      <p class="lead">
        <Sentence text={text} />
      </p>
      {unreplayed && <p class="note">Only the recorded states are lit. {unreplayed}</p>}
      <List
        title="Arrived"
        items={messages.map((message) => (
          <MessageWithGate message={message} />
        ))}
      />
      <List
        title="Words"
        items={words.map(([key, excerpt]) => (
          <>
            <code>{key}</code> <Quoted excerpt={excerpt} />
          </>
        ))}
      />
      <List
        title="Effects"
        items={effects.map((effect) => (
          <Sentence text={effect} />
        ))}
      />
      <List title="Transitions" items={taken.map(transitionLine)} />
      <List
        title="Changed"
        items={changes.map(({ path, before, after }) => (
          <code>
            {path}{' '}
            {before && (
              <del>
                <Sentence text={before} />
              </del>
            )}{' '}
            {after && (
              <ins>
                <Sentence text={after} />
              </ins>
            )}
          </code>
        ))}
      />
      <details>
        <summary>As recorded</summary>
        <pre>{JSON.stringify(step, null, 2)}</pre>
      </details>
    </>
  );
}
