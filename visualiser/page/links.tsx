import { useState } from 'preact/hooks';
import type { LinkView } from '../chat-views.ts';
import { ask, problemOf } from './ask.ts';
import { Badge, Fate, Said } from './entry.tsx';
import { minuteOf } from './format.ts';
import { ListEnd } from './list-end.tsx';
import { usePages } from './pages.ts';
import { hrefOf, hrefOfEntry, hrefOfStep, keyOf } from './route.ts';

const PAGE = 20;
/** A request has a limit, and the start of a question is enough to know it by. */
const SENT_CHARS = 400;

function Link({ link: { from, to, message } }: { link: LinkView }) {
  const [problem, setProblem] = useState<string>();

  /** That turn has to be searched for, so it has no address until it is wanted. */
  function toAsker(): void {
    const { conversation, at, text } = message;
    ask('asker', { from, channelId: conversation!.channelId, at, text: text?.slice(0, SENT_CHARS) }).then(
      ({ agent, seq }) => (location.hash = hrefOf({ agent, step: seq })),
      (error) => setProblem(problemOf(error)),
    );
  }

  return (
    <article class="card">
      <p class="about">
        <b>
          {from} asked {to}
        </b>
        <time>{minuteOf(message.at)}</time>
      </p>
      <Said entry={message} />
      <p class="fate">
        <Badge entry={message} /> <Fate entry={message} />
      </p>
      <p class="about">
        <button class="link" onClick={toAsker}>
          {from}’s turn
        </button>
        <a href={hrefOfStep(message)}>{to}’s turn</a>
        <a href={hrefOfEntry(message)}>Their conversation</a>
      </p>
      {problem && <p role="alert">{problem}</p>}
    </article>
  );
}

export function Links() {
  const pages = usePages({
    read: (page) => ask('links', page),
    limit: PAGE,
    live: true,
    keyOf: ({ message }) => keyOf(message),
  });
  return (
    <main class="cards scrolls" aria-label="Between agents">
      {pages.items?.map((link) => (
        <Link key={keyOf(link.message)} link={link} />
      ))}
      <ListEnd pages={pages} empty="No agent has asked another." more="Older questions" />
    </main>
  );
}
