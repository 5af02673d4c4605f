/** The pieces that the wire's schemas share. */
import { z } from 'zod';

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The members of an object. Anything else has none. */
export const fieldsOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});

/** The strings of an array. Anything else has none. */
export const stringsOf = (value: unknown): string[] =>
  Array.isArray(value) ? value.filter((entry) => typeof entry === 'string') : [];

/** An object of the connector's own, neither copied nor checked. */
export const record = z.custom<Record<string, unknown>>(isRecord, 'expected an object');

/** An optional field that is dropped alone when it is bad. */
export const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

/** An optional field that must be right if it is there. Python connectors write `null` for one that is not. */
export const absentOr = <Schema extends z.ZodType>(schema: Schema) =>
  schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();

/** The first thing wrong with a value, and where. */
export function firstIssue({ issues: [issue] }: z.ZodError): { field: string; reason: string } {
  const field = issue?.path.join('.') ?? '';
  const message = issue?.message ?? 'invalid';
  return { field, reason: field ? `${field}: ${message}` : message };
}

/** A list whose entries are judged, and answered, one by one. */
export const batch = z
  .custom<unknown[]>(Array.isArray, 'expected an array')
  .refine((entries) => entries.length <= 100_000, 'over the limit of 100,000 entries');
