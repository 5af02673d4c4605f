import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ask, problemOf, useAnswer } from './ask.ts';
import { POLL_MS, useWhileLive } from './connection.ts';
import { classes } from './format.ts';
import type { View } from './route.ts';
import { hasScrolledUp, isNearEnd } from './scroller.tsx';
import { directionOf, Words } from './text.tsx';

/** Every conversation is in one feed, so that it is plain where a reply has landed. Its size depends on `view`. */
export function RoomPanel({ view }: { view: View }) {
  const feed = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const place = useRef({ isAtEnd: true, scrollTop: 0 }).current;
  const [polls, setPolls] = useState(0);
  const [chosen, setChosen] = useState({ channelId: '', thread: '' });
  const [addressed, setAddressed] = useState(true);
  const [refusal, setRefusal] = useState<string>();
  const { answer: { channels, messages } = { channels: [], messages: [] } } = useAnswer('room', {}, polls);
  const channel = channels.find(({ id }) => id === chosen.channelId) ?? channels[0];
  const labelOf = (channelId: string) => channels.find(({ id }) => id === channelId)?.label ?? channelId;

  function remember(): void {
    Object.assign(place, { isAtEnd: isNearEnd(feed.current!), scrollTop: feed.current!.scrollTop });
    // When the oldest message goes, the browser scrolls up to hold a reader's place. At the end, that would stop the following.
    feed.current!.style.overflowAnchor = place.isAtEnd ? 'none' : 'auto';
  }

  useWhileLive(POLL_MS, () => setPolls(polls + 1));
  useLayoutEffect(() => {
    const element = feed.current!;
    if (place.isAtEnd && !hasScrolledUp(element, place.scrollTop)) element.scrollTop = element.scrollHeight;
    remember();
  }, [messages.at(-1)?.id, view]);

  async function say(field: HTMLInputElement): Promise<void> {
    const text = field.value;
    if (!channel || !text.trim()) return;
    field.value = '';
    feed.current!.scrollTop = feed.current!.scrollHeight;
    remember();
    try {
      await ask('say', { channel: channel.id, thread: chosen.thread.trim() || undefined, text, addressed });
      setRefusal(undefined);
    } catch (error) {
      field.value ||= text;
      setRefusal(`That was not sent. ${problemOf(error)}`);
    }
  }

  function replyIn(channelId: string, thread: string | null): void {
    setChosen({ channelId, thread: thread ?? '' });
    input.current!.focus();
  }

  return (
    <section class="room" aria-label="Room">
      <h2>Room</h2>
      <div class="scrolls" ref={feed} role="log" onScroll={remember}>
        {messages.length === 0 && <p class="empty">Write to the agent below, and see what becomes of it.</p>}
        {messages.map(({ id, channelId, threadId, author, text, own }) => (
          <article key={id} class={classes({ own })}>
            <b>
              <Words text={author} />
            </b>
            <button title="Write here" onClick={() => replyIn(channelId, threadId)}>
              <Words text={labelOf(channelId)} />
              {threadId !== null && [' › ', <Words text={threadId} />]}
            </button>
            <small>{id}</small>
            <p class="words" dir={directionOf(text)}>
              <Words text={text} />
            </p>
          </article>
        ))}
      </div>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void say(input.current!);
        }}
      >
        <select
          aria-label="Channel"
          value={channel?.id}
          onChange={({ currentTarget }) => setChosen({ channelId: currentTarget.value, thread: '' })}
        >
          {channels.map(({ id, label }) => (
            <option value={id} dir={directionOf(label)}>
              {label}
            </option>
          ))}
        </select>
        <input
          aria-label="Thread"
          dir="auto"
          placeholder={channel?.threads ? 'thread' : 'no threads'}
          disabled={!channel?.threads}
          value={chosen.thread}
          onInput={({ currentTarget }) => setChosen({ ...chosen, thread: currentTarget.value })}
        />
        <label title="Whether the message addresses the agent">
          <input
            type="checkbox"
            checked={addressed || channel?.dm}
            disabled={channel?.dm}
            onChange={() => setAddressed(!addressed)}
          />
          Mention
        </label>
        <input ref={input} class="text" aria-label="Message" dir="auto" placeholder="Write a message (Esc leaves)" />
        <button>Send</button>
        {refusal && <p class="note">{refusal}</p>}
      </form>
    </section>
  );
}
