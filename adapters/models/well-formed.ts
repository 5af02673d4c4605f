import { isRecord } from '../../protocol/mcpl-fields.ts';

/** Replaces lone surrogates, as left by cutting text inside an emoji. Providers refuse a request that holds one. */
export function wellFormedJson(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormedJson);
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key.toWellFormed(), wellFormedJson(inner)]));
}
