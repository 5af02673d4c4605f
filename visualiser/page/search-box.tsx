import { useLayoutEffect, useRef } from 'preact/hooks';
import { useWindowEvent } from './hooks.ts';
import { hrefOf } from './route.ts';

/** A search is a move to another address. `onRepeat` is for one that the address has already. */
export function SearchBox({ query = '', onRepeat }: { query?: string; onRepeat: () => void }) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (input.current!.value = query), [query]);

  useWindowEvent('keydown', (event) => {
    if (event.key !== '/' || (event.target as Element).matches('input:not([type=range])')) return;
    event.preventDefault();
    input.current!.focus();
    input.current!.select();
  });

  return (
    <form
      class="search"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        const typed = input.current!.value.trim();
        if (typed === query) onRepeat();
        location.hash = hrefOf({ query: typed || undefined });
      }}
    >
      <input ref={input} aria-label="Search" placeholder="Search: words, an id, from:dana in:billing on:yesterday" />
    </form>
  );
}

const EXAMPLES = {
  'invoice "past due"': 'Words and phrases. All must match',
  'from:dana': 'A name, or a person’s id',
  'in:billing': 'A channel or a thread',
  'agent:ada': 'An agent and its forks',
  'on:yesterday': 'Or today, or a day such as 2027-01-31',
  'since:2027-01-31': 'From a day, or a time such as 2027-01-31T09:30',
  'until:today': 'Up to the end of a day, or a time',
  d0000006: 'The id of a message, turn, draft, approval or schedule',
};

export const SearchHelp = () => (
  <section class="help" aria-label="How to search">
    <h2>How to search</h2>
    <dl>
      {Object.entries(EXAMPLES).map(([example, meaning]) => [
        <dt>
          <code>{example}</code>
        </dt>,
        <dd>{meaning}</dd>,
      ])}
    </dl>
  </section>
);
