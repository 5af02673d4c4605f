import { Fragment } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Conversation } from '../../protocol/conversation.ts';
import type { EntryView } from '../chat-views.ts';
import { ask } from './ask.ts';
import { Bubble } from './bubble.tsx';
import { dayName, dayOf, ZONE } from './format.ts';
import { ListEnd } from './list-end.tsx';
import { usePages } from './pages.ts';
import { hrefOf, keyOf, type Route } from './route.ts';
import { hasScrolledUp, isNearEnd } from './scroller.tsx';
import { Words } from './text.tsx';

const PAGE = 40;

/** Oldest first. A message that reached several agents is said once, and has a fate for each. */
function inOrder(entries: EntryView[]): EntryView[][] {
  const said = new Map<string, EntryView[]>();
  for (const entry of entries.toReversed().sort((a, b) => a.at - b.at)) {
    let key = JSON.stringify([entry.kind, entry.id, entry.person, entry.text]);
    while (said.get(key)?.some(({ agent }) => agent === entry.agent)) key += '+';
    said.set(key, [...(said.get(key) ?? []), entry]);
  }
  return [...said.values()].sort(([a], [b]) => a!.at - b!.at);
}

/** Opens at the marked entry or the end, follows the end from there, and otherwise holds still as entries come and go. */
function useReadingPlace(hasEnd: boolean, isOpening: boolean) {
  const feed = useRef<HTMLDivElement>(null);
  const place = useRef({
    isSet: false,
    isAtEnd: true,
    anchor: undefined as HTMLElement | undefined,
    top: 0,
    scrollTop: 0,
  }).current;

  function remember(): void {
    const { scrollTop } = feed.current!;
    place.isAtEnd = hasEnd && isNearEnd(feed.current!);
    place.anchor = [...feed.current!.querySelectorAll('article')].find((each) => each.offsetTop >= scrollTop);
    place.top = place.anchor?.offsetTop ?? 0;
    place.scrollTop = scrollTop;
  }

  useLayoutEffect(() => {
    const element = feed.current!;
    if (hasScrolledUp(element, place.scrollTop)) place.isAtEnd = false;
    const marked = place.isSet ? null : element.querySelector<HTMLElement>('[aria-current=true]');
    if (marked) {
      element.scrollTop = marked.offsetTop - element.clientHeight / 3;
      marked.focus({ preventScroll: true });
    } else if (!place.isSet && !hasEnd) element.scrollTop = (element.scrollHeight - element.clientHeight) / 2;
    else if (!place.isSet || place.isAtEnd) element.scrollTop = element.scrollHeight;
    else if (place.anchor?.isConnected && place.anchor.offsetTop !== place.top)
      element.scrollTop += place.anchor.offsetTop - place.top;
    place.isSet ||= marked !== null || !isOpening;
    remember();
  });
  // Whoever opens a story is reading it, and it must not be pushed out of view.
  return { ref: feed, onScroll: remember, onClick: () => void (place.isAtEnd = false) };
}

export function Chat({ route, conversation }: { route: Route; conversation: Conversation }) {
  const { query, near, entry: marked } = route;
  const [hasLater, setHasLater] = useState(false);
  const pages = usePages<EntryView>({
    async read(page) {
      const answer = await ask('chat', { conversation, near, ...page });
      if (page.cursor === undefined) setHasLater(answer.hasLater === true);
      return answer;
    },
    limit: PAGE,
    live: true,
    keyOf,
    // Many entries can have the same time as the marked one.
    needsMore: (items) =>
      near !== undefined && items.at(-1)!.at >= near && !items.some((each) => keyOf(each) === marked),
  });
  const entries = inOrder(pages.items ?? []);
  const newest = entries.at(-1)?.[0];
  const place = useReadingPlace(!hasLater, pages.busy);
  const { serverId, channelId } = conversation;

  return (
    <section class="chat" aria-label="Chat">
      <h2>
        <a class="back" href={hrefOf({ query })}>
          ‹ {query ? 'Results' : 'Conversations'}
        </a>
        <span>
          <Words text={newest?.where ?? channelId} />
        </span>
        <small>
          <Words text={`${serverId}/${channelId}`} />
        </small>
        <small class="zone">Times are in {ZONE}</small>
      </h2>
      <div class="scrolls" {...place}>
        <ListEnd pages={pages} empty="The journal has nothing from this conversation." more="Older messages" />
        {entries.map((copies, index) => {
          const { at } = copies[0]!;
          const startsDay = index === 0 || dayOf(entries[index - 1]![0]!.at) !== dayOf(at);
          return (
            <Fragment key={keyOf(copies[0]!)}>
              {startsDay && <h3>{dayName(at)}</h3>}
              <Bubble
                key="said"
                copies={copies}
                query={query}
                isMarked={copies.some((each) => keyOf(each) === marked)}
              />
            </Fragment>
          );
        })}
        {hasLater && newest && (
          <p class="later-links">
            <a href={hrefOf({ query, conversation, near: Math.ceil(newest.at), entry: keyOf(newest) })}>
              Later messages
            </a>
            <a href={hrefOf({ query, conversation })}>Newest</a>
          </p>
        )}
      </div>
    </section>
  );
}
