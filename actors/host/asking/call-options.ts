/** Checks what a program passes when it speaks to an agent. */
import { z } from 'zod';
import { Refused } from '../../../protocol/errors.ts';
import { BLOCKS_LIMIT, CONTENT_LIMIT, MAX_BLOCKS, MAX_CONTENT_BYTES } from '../../../protocol/mcpl-limits.ts';
import type { ContentBlock } from '../../../protocol/mcpl.ts';

export const name = z.string().min(1);
export const words = z.string().regex(/\S/, 'expected some text');

const attachment = z.strictObject({
  mimeType: z.string().regex(/^[\w.+-]+\/[\w.+-]+/, 'expected a media type, such as image/png'),
  data: z.union(
    [z.base64(), z.custom<ArrayBufferView>((value) => ArrayBuffer.isView(value))],
    'expected bytes or base64',
  ),
  name: name.optional(),
});

type Attachment = z.output<typeof attachment>;

const base64Length = ({ data }: Attachment) => (typeof data === 'string' ? data.length : (data.byteLength * 4) / 3);

function blockOf({ mimeType: header, data, name }: Attachment): ContentBlock {
  // It often comes from a Content-Type header, which has any case and may have parameters.
  const mimeType = header.split(/[;\s]/, 1)[0]!.toLowerCase();
  const base64 =
    typeof data === 'string' ? data : Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64');
  return mimeType.startsWith('image/')
    ? { type: 'image', mimeType, data: base64 }
    : { type: 'file', mimeType, data: base64, name };
}

/** The limits are those of a connector's message. */
const attachments = z
  .array(attachment)
  .max(MAX_BLOCKS, BLOCKS_LIMIT)
  .refine((all) => all.reduce((sum, each) => sum + base64Length(each), 0) <= MAX_CONTENT_BYTES, CONTENT_LIMIT)
  .transform((all) => all.map(blockOf));

export const sendOptions = z.strictObject({
  surface: z.string().optional(),
  person: z
    .strictObject({ id: z.string().regex(/^[^/]+\/./, 'expected an id such as web/42'), name: name.optional() })
    .optional(),
  attachments: attachments.default([]),
});

const has = (key: string) => (value: unknown) => key in Object(value);

export const askOptions = sendOptions.extend({
  signal: z.custom<AbortSignal>(has('throwIfAborted'), 'expected an AbortSignal').optional(),
  output: z.custom<z.ZodType>(has('_zod'), 'expected a zod 4 schema').optional(),
});

export const runOptions = askOptions.omit({ surface: true });

export const streamOptions = askOptions
  .extend({ tokens: z.boolean().optional(), ephemeral: z.boolean().optional() })
  .refine(({ ephemeral, surface }) => !ephemeral || surface === undefined, 'an ephemeral run has no surface');

export type Speaker = z.output<typeof sendOptions>;
export type Request = z.output<typeof streamOptions>;

export function readCall<Value>(schema: z.ZodType<Value>, given: unknown, what = 'options'): Value {
  const { data, error } = schema.safeParse(given ?? {});
  if (!error) return data;
  throw new Refused(
    error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || what}: ${message}.`).join(' '),
  );
}
