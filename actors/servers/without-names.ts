import { ERASED } from '../../prompt/erased.ts';
import type { Json } from '../../protocol/messages.ts';

/**
 * A cursor without the names of these people. Where a platform cannot list its direct channels, its connector keeps
 * each partner in the cursor, as an object with an `id` and a `name`.
 */
export function withoutNames(cursor: Json, ids: ReadonlySet<string>): Json {
  if (ids.size === 0) return cursor;
  const unname = (_: string, value: { id?: string; name?: unknown } | null) =>
    typeof value?.name === 'string' && ids.has(value.id!) ? { ...value, name: ERASED } : value;
  return JSON.parse(JSON.stringify(cursor, unname)) as Json;
}
