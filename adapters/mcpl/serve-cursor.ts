/** A server may keep its place on its platform in the host's store, beside the messages that came before that place. */
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import type { Json } from '../../protocol/messages.ts';
import { stored, type Handler } from './handler.ts';
import { CODE, invalidParams, refuse, unavailable } from './reply.ts';

const MAX_CURSOR_CHARS = 4 * 2 ** 20;

export const serveResume: Handler = async (_, { host }) =>
  (await stored(async () => ({ result: { cursor: await host.cursor(), listen: host.listens } }))) ?? unavailable();

export const serveCursor: Handler = async ({ params }, { host }) => {
  const { cursor } = fieldsOf(params);
  if (cursor === undefined) return invalidParams({ field: 'cursor', reason: 'cursor: is required' });
  if (JSON.stringify(cursor).length > MAX_CURSOR_CHARS)
    return refuse(CODE.tooLarge, 'too_large', 'the cursor is over the limit of 4 MiB');
  const saved = host.listens && (await stored(() => host.saveCursor(cursor as Json).then(() => true)));
  return saved ? { result: {} } : unavailable();
};
