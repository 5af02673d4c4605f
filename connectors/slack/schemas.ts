/** The parts of Slack's messages and events that are read. */
import { z } from 'zod';

/** A field of the wrong type is left out, so that it does not cost the whole message. */
const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = maybe(z.string());
/** Seconds since the epoch, to the microsecond. It is also a message's id within its channel. */
const ts = z.string().regex(/^\d{1,11}\.\d+$/);

export const file = z.object({
  id: text,
  name: text,
  title: text,
  mimetype: text,
  size: maybe(z.number()),
  url_private: text,
  thumb_1024: text,
  file_access: text,
});

export const message = z.object({
  ts,
  subtype: text,
  user: text,
  bot_id: text,
  username: text,
  bot_profile: maybe(z.object({ name: text })),
  text: z.string().catch(''),
  thread_ts: maybe(ts),
  parent_user_id: text,
  /** The parent of a reply that was also sent to the channel. */
  root: maybe(z.object({ user: text })),
  latest_reply: maybe(ts),
  edited: maybe(z.object({ ts })),
  files: z.array(file).catch([]),
  attachments: z.array(z.object({ text, fallback: text, is_share: maybe(z.boolean()) })).catch([]),
  blocks: z.array(z.object({ block_id: text })).catch([]),
  metadata: maybe(z.object({ event_type: text, event_payload: maybe(z.object({ key: text })) })),
});

export const change = z.object({
  event_ts: ts,
  message: message.optional(),
  deleted_ts: ts.optional(),
  previous_message: maybe(message),
});

export const reaction = z.object({
  type: z.string(),
  event_ts: ts,
  user: z.string(),
  reaction: z.string(),
  item_user: text,
  item: z.object({ ts }),
});

export const press = z.object({
  event_ts: ts,
  user: z.object({ id: z.string() }),
  message: z.object({ ts, thread_ts: maybe(ts) }),
  action: z.object({ value: z.string() }),
});

export type SlackFile = z.output<typeof file>;
export type Message = z.output<typeof message>;

export const messagesIn = (page: { messages?: unknown[] }): Message[] =>
  (page.messages ?? []).flatMap((each) => message.safeParse(each).data ?? []);

/** A thread's parent names itself as its thread, but stands at the top level. */
export const threadOf = ({ ts, thread_ts }: { ts?: string; thread_ts?: string }): string | undefined =>
  thread_ts === ts ? undefined : thread_ts;
