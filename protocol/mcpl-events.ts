/** Reads the events of both lanes, `channels/incoming` and `push/event`. */
import { z } from 'zod';
import type { IncomingMessage, PushEvent } from './mcpl.ts';
import { content, isBlank } from './mcpl-content.ts';
import { absentOr, fieldsOf, firstIssue, lenient, record, stringsOf } from './mcpl-fields.ts';
import {
  BLOCKS_LIMIT,
  CONTENT_LIMIT,
  DEPTH_LIMIT,
  hasTooManyBlocks,
  MAX_BLOCKS,
  MAX_CONTENT_BYTES,
  MAX_DEPTH,
  nestsDeeper,
} from './mcpl-limits.ts';

/** Why an event cannot be admitted. */
export interface Flaw {
  refusal: 'invalid' | 'too_large';
  reason: string;
  field?: string;
  limit?: { limitBytes: number } | { limitBlocks: number };
}

/** The frame, its params and the batch enclose each message. */
const MESSAGE_DEPTH = MAX_DEPTH - 3;

const jsonBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

/** Some platforms number their messages, threads and people. */
const looseId = z.union(
  [z.string().max(1024), z.int().transform(String)],
  'expected a string of at most 1024 characters',
);
const id = looseId.refine((value) => value !== '', 'must not be empty');
const optionalId = absentOr(looseId.transform((value) => value || undefined));

const rule = (field: string, message: string) => ({ path: [field], message });

const coalesce = z
  .object({
    key: z.string().refine((key) => key !== '' && Buffer.byteLength(key) <= 256, 'must be 1 to 256 bytes'),
    channelId: absentOr(z.string().min(1)),
    deferred: absentOr(z.boolean()),
    retract: absentOr(z.boolean()),
    initial: absentOr(z.boolean()),
    data: z.unknown().optional(),
  })
  .refine((it) => !(it.retract && (it.deferred || it.initial)), rule('retract', 'not with deferred or initial'))
  .refine((it) => it.data == null || it.deferred, rule('data', 'only with deferred'))
  .refine((it) => it.data == null || jsonBytes(it.data) <= 4096, rule('data', 'must be at most 4 KiB'));

const common = {
  timestamp: lenient(z.string().max(64)),
  tags: z.unknown().optional(),
  coalesce: absentOr(coalesce),
};

const message = z
  .object({
    ...common,
    channelId: id,
    messageId: id,
    // A bad thread id is not dropped like other optional fields: the answer would go to the channel's root.
    threadId: optionalId,
    eventId: optionalId,
    author: lenient(z.object({ id: lenient(id), name: lenient(z.string()) })),
    metadata: lenient(record),
    content,
  })
  .refine((it) => !it.coalesce || it.eventId, rule('coalesce', 'needs an eventId'))
  .refine((it) => !it.coalesce?.channelId && !it.coalesce?.deferred, rule('coalesce', 'has a field for pushes only'));

const push = z.object({
  ...common,
  featureSet: z.string(),
  eventId: id,
  origin: lenient(record),
  payload: z.object({ content }),
});

const TOO_MANY_BLOCKS: Flaw = { refusal: 'too_large', reason: BLOCKS_LIMIT, limit: { limitBlocks: MAX_BLOCKS } };
const TOO_MANY_BYTES: Flaw = { refusal: 'too_large', reason: CONTENT_LIMIT, limit: { limitBytes: MAX_CONTENT_BYTES } };

const sizeFlaw = (blocks: unknown): Flaw | undefined =>
  jsonBytes(blocks) > MAX_CONTENT_BYTES ? TOO_MANY_BYTES : undefined;

export function readMessage(body: unknown): IncomingMessage | Flaw {
  if (hasTooManyBlocks(fieldsOf(body).content)) return TOO_MANY_BLOCKS;
  if (nestsDeeper(body, MESSAGE_DEPTH)) return { refusal: 'invalid', reason: DEPTH_LIMIT };
  const { data, error } = message.safeParse(body);
  if (error) return { refusal: 'invalid', ...firstIssue(error) };
  const own = { tags: stringsOf(data.tags), metadata: data.metadata ?? {}, body };
  return sizeFlaw(fieldsOf(body).content) ?? Object.assign(data, own);
}

export function readPush(body: unknown): PushEvent | Flaw {
  if (hasTooManyBlocks(fieldsOf(fieldsOf(body).payload).content)) return TOO_MANY_BLOCKS;
  const { data, error } = push.safeParse(body);
  if (error) return { refusal: 'invalid', ...firstIssue(error) };
  const { payload, origin = {}, ...rest } = data;
  const event: PushEvent = { ...rest, tags: stringsOf(data.tags), origin, content: payload.content, body };
  const scope = event.coalesce?.channelId;
  if (scope && origin.mcplChannelId != null && origin.mcplChannelId !== scope) {
    const field = 'coalesce.channelId';
    return { refusal: 'invalid', field, reason: `${field}: differs from origin.mcplChannelId` };
  }
  if (isBlank(event.content) && !mayBeEmpty(event)) {
    return { refusal: 'invalid', field: 'payload.content', reason: 'payload.content: has nothing to show' };
  }
  return sizeFlaw(fieldsOf(fieldsOf(body).payload).content) ?? event;
}

const mayBeEmpty = ({ coalesce, origin, content }: PushEvent) =>
  coalesce?.retract ||
  coalesce?.deferred ||
  (origin.source === 'heartbeat' && origin.silent === true && content.length === 0);

const rendering = z.object({ content, timestamp: common.timestamp });

/** The result of `push/render`, under the rules of a pushed payload, except that it may be empty. */
export function readRendering(result: unknown): z.output<typeof rendering> | undefined {
  const { data } = rendering.safeParse(result);
  if (!data || sizeFlaw(fieldsOf(result).content)) return undefined;
  return isBlank(data.content) ? { ...data, content: [] } : data;
}

/** The valid history messages of a `channels/open` result, oldest first. */
export function readBackscroll(result: unknown): IncomingMessage[] {
  const { history } = fieldsOf(result);
  return Array.isArray(history)
    ? history.map(readMessage).filter((read): read is IncomingMessage => !('refusal' in read))
    : [];
}
