import { z } from 'zod';
import { absentOr, lenient, record } from './mcpl-fields.ts';
import type { ChannelDescriptor } from './mcpl.ts';

const declarations = z.object({
  publish: lenient(z.object({ target: z.enum(['root', 'exact']) })),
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
  .transform(({ capabilities, label, direction, ...rest }): ChannelDescriptor => ({
    ...rest,
    label: label || rest.id,
    direction: direction ?? 'bidirectional',
    ...(capabilities?.publish && { target: capabilities.publish.target }),
    ...(capabilities?.history && { maxHistory: capabilities.history.maxMessages }),
  }));

/** A descriptor in the form of the wire, for `channels/list`. */
export const writeDescriptor = ({ target, maxHistory, ...rest }: ChannelDescriptor): object => ({
  ...rest,
  capabilities: {
    ...(target && { publish: { target } }),
    ...(maxHistory !== undefined && { history: { maxMessages: maxHistory } }),
  },
});
