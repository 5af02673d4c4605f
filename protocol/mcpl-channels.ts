import { z } from 'zod';
import { absentOr, lenient, record } from './mcpl-fields.ts';
import type { ChannelDescriptor } from './mcpl.ts';

const declarations = z.object({
  publish: lenient(
    z.object({
      target: lenient(z.enum(['root', 'exact'])),
      // A part must hold one character, which may be two units.
      maxLength: lenient(z.int().min(2)),
      idempotentForMs: lenient(z.number().positive()),
      replyTo: lenient(z.literal(true)),
      buttons: lenient(z.literal(true)),
      maxFileBytes: lenient(z.number().positive()),
    }),
  ),
  history: lenient(z.object({ maxMessages: z.int().nonnegative() })),
});

export const descriptor = z
  .object({
    id: z.string().min(1).max(1024),
    type: z.string().catch('chat'),
    label: lenient(z.string()),
    direction: absentOr(z.enum(['inbound', 'outbound', 'bidirectional'])),
    address: z.unknown().optional(),
    metadata: lenient(record),
    initiallyOpen: lenient(z.boolean()),
    capabilities: lenient(declarations),
  })
  .transform(({ capabilities, label, direction, ...rest }): ChannelDescriptor => {
    const { target, ...posting } = capabilities?.publish ?? {};
    return {
      ...rest,
      label: label || rest.id,
      direction: direction ?? 'bidirectional',
      ...(target && { target }),
      ...(Object.values(posting).some(Boolean) && { posting }),
      ...(capabilities?.history && { maxHistory: capabilities.history.maxMessages }),
    };
  });

/** A descriptor in the form of the wire, for `channels/list`. */
export const writeDescriptor = ({ target, posting, maxHistory, ...rest }: ChannelDescriptor): object => ({
  ...rest,
  capabilities: {
    ...(target && { publish: { target, ...posting } }),
    ...(maxHistory !== undefined && { history: { maxMessages: maxHistory } }),
  },
});
