import { useRef, useState } from 'preact/hooks';
import { inUtc } from '../../journal/query-syntax.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { ChatView } from '../chat-views.ts';
import { ask } from './ask.ts';
import { Chat } from './chat.tsx';
import { useConnection } from './connection.ts';
import { Author, Badge, Fate, Said } from './entry.tsx';
import { classes, fromNow, minuteOf } from './format.ts';
import { useWindowEvent } from './hooks.ts';
import { ListEnd } from './list-end.tsx';
import { usePages } from './pages.ts';
import { hrefOf, hrefOfEntry, keyOf, type Route } from './route.ts';
import { SearchHelp } from './search-box.tsx';
import { Sentence, Words } from './text.tsx';

const CHATS_PAGE = 50;
const RESULTS_PAGE = 20;

function Waiter({ waiter: { name, person, family, since, givenUp, why } }: { waiter: ChatView['waiting'][number] }) {
  const { state } = useConnection();
  const cause = state === 'stopped' && !givenUp ? `the host is not running. When it stopped: ${why}` : why;
  return (
    <p class="waiter">
      <b class={`badge ${givenUp ? 'failed' : 'pending'}`}>{givenUp ? 'Given up' : 'Waiting'}</b>{' '}
      <b title={person}>
        <Words text={name} />
      </b>{' '}
      asked {family} at <time>{minuteOf(since)}</time>
      {state !== 'log' && ` (${fromNow(since)})`}: <Sentence text={cause} />
    </p>
  );
}

function ChatList({ chats, open }: { chats: ChatView[]; open?: Conversation }) {
  return chats.map(({ conversation, label, at, waiting }) => {
    const href = hrefOf({ conversation });
    return (
      <a key={href} class="item" href={href} aria-current={href === hrefOf({ conversation: open })}>
        <p class="about">
          <b>
            <Words text={label} />
          </b>
          <small>
            <Words text={conversation.serverId} />
          </small>
          <time>{minuteOf(at)}</time>
        </p>
        {waiting.map((waiter) => (
          <Waiter waiter={waiter} />
        ))}
      </a>
    );
  });
}

/** Until a chat is chosen, the one that was at the top when the list was first read stays open. */
function Chats({ route }: { route: Route }) {
  const pages = usePages({ read: (page) => ask('chats', page), limit: CHATS_PAGE, live: true });
  const chats = pages.items ?? [];
  const first = useRef<Conversation>(undefined);
  first.current ??= chats[0]?.conversation;
  const open = route.conversation ?? first.current;
  const waited = chats.filter(({ waiting }) => waiting.length > 0);
  const others = chats.filter(({ waiting }) => waiting.length === 0);
  return (
    <>
      <section class="list" aria-label="Conversations">
        <div class="scrolls">
          {chats.length > 0 && <h2>{waited.length > 0 ? 'Waiting for an answer' : 'Nobody is waiting'}</h2>}
          <ChatList chats={waited} open={open} />
          {waited.length > 0 && others.length > 0 && <h2>Other conversations</h2>}
          <ChatList chats={others} open={open} />
          <ListEnd pages={pages} empty="Nobody has written yet." more="More conversations" />
        </div>
      </section>
      {open && <Chat key={hrefOf(route)} route={route} conversation={open} />}
    </>
  );
}

function Results({ query, route }: { query: string; route: Route }) {
  const [asked] = useState(() => inUtc(query, Date.now()));
  const pages = usePages({
    read: (page) => ask('search', { query: asked, ...page }),
    limit: RESULTS_PAGE,
    isSparse: true,
  });
  const { items = [], more, busy } = pages;
  return (
    <section class="list results" aria-label="Results">
      <h2>
        Results <small role="status">{items.length > 0 && `${items.length}${more ? ' so far' : ''}`}</small>
        <a href={hrefOf({ conversation: route.conversation, near: route.near, entry: route.entry })}>Close</a>
      </h2>
      <div class="scrolls" aria-busy={busy}>
        {items.map((entry) => (
          <a class="item" href={hrefOfEntry(entry, query)} aria-current={keyOf(entry) === route.entry}>
            <p class="about">
              {entry.kind === 'schedule' ? <b>{entry.agent}</b> : <Author entry={entry} />}
              <span class="where">{entry.where && <Words text={entry.where} />}</span>
              <time>{minuteOf(entry.at)}</time>
            </p>
            <Said entry={entry} />
            <p class="fate">
              <Badge entry={entry} /> <Fate entry={entry} />
            </p>
          </a>
        ))}
        <ListEnd
          pages={pages}
          busy="Searching…"
          more="More results"
          empty="Nothing matches all of that. Messages that have expired, or that never reached an agent, cannot be found."
        />
      </div>
    </section>
  );
}

/** The arrows go through the list, also from the search box. */
function moveInList(event: KeyboardEvent): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by || !(event.target as Element).matches('body, header *, .list *')) return;
  const items = [...document.querySelectorAll<HTMLElement>('.list :is(.item, .more)')];
  event.preventDefault();
  items[items.indexOf(event.target as HTMLElement) + by]?.focus();
}

/** A list, of conversations or of a search's results, beside one chat. A narrow window has room for only one of them. */
export function Conversations({ route, searches }: { route: Route; searches: number }) {
  const { query, conversation } = route;
  useWindowEvent('keydown', moveInList);
  return (
    <main class={classes({ conversations: true, chosen: conversation })}>
      {query ? (
        <>
          <Results key={`${searches} ${query}`} query={query} route={route} />
          {conversation ? <Chat key={hrefOf(route)} route={route} conversation={conversation} /> : <SearchHelp />}
        </>
      ) : (
        <Chats route={route} />
      )}
    </main>
  );
}
