import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ask, problemOf, useAnswer } from './ask.ts';
import { POLL_MS } from './cursor.ts';
import { classes } from './format.ts';
import { useRepeat } from './hooks.ts';

/** Every conversation is in one feed, so that it is plain where a reply has landed. */
export function RoomPanel({ onSaid }: { onSaid: () => void }) {
  const feed = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const [polls, setPolls] = useState(0);
  const [chosen, setChosen] = useState({ channelId: '', thread: '' });
  const [addressed, setAddressed] = useState(true);
  const [refusal, setRefusal] = useState<string>();
  const { answer: { channels, messages } = { channels: [], messages: [] }, problem } = useAnswer('room', {}, polls);
  const channel = channels.find(({ id }) => id === chosen.channelId) ?? channels[0];
  const labelOf = (channelId: string) => channels.find(({ id }) => id === channelId)?.label ?? channelId;

  useRepeat(POLL_MS, !problem, () => setPolls(polls + 1));
  useLayoutEffect(() => feed.current!.scrollTo(0, feed.current!.scrollHeight), [messages.at(-1)?.id]);

  async function say(field: HTMLInputElement): Promise<void> {
    const text = field.value;
    if (!channel || !text.trim()) return;
    field.value = '';
    onSaid();
    try {
      await ask('say', { channel: channel.id, thread: chosen.thread.trim() || undefined, text, addressed });
      setRefusal(undefined);
    } catch (error) {
      field.value ||= text;
      setRefusal(problemOf(error));
    }
  }

  function replyIn(channelId: string, thread: string | null): void {
    setChosen({ channelId, thread: thread ?? '' });
    input.current!.focus();
  }

  return (
    <section class="room" aria-label="Room">
      <h2>Room</h2>
      <div class="scrolls" ref={feed} role="log">
        {messages.length === 0 && <p class="empty">Write to the agent below, and watch the charts move.</p>}
        {messages.map(({ id, channelId, threadId, author, text, own }) => (
          <article key={id} class={classes({ own })}>
            <b>{author}</b>
            <button title="Write here" onClick={() => replyIn(channelId, threadId)}>
              {labelOf(channelId)}
              {threadId !== null && ` › ${threadId}`}
            </button>
            <small>{id}</small>
            <p class="words">{text}</p>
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
          onChange={({ currentTarget }) => replyIn(currentTarget.value, null)}
        >
          {channels.map(({ id, label }) => (
            <option value={id}>{label}</option>
          ))}
        </select>
        <input
          aria-label="Thread"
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
        <input ref={input} class="text" aria-label="Message" placeholder="Write a message" />
        <button>Send</button>
        {refusal && <p class="note">{refusal}</p>}
      </form>
    </section>
  );
}
