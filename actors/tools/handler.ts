import { z } from 'zod';
import { messageOf } from '../../protocol/errors.ts';
import type { Call } from '../../protocol/events.ts';
import { textPart, type ToolSpec } from '../../protocol/messages.ts';
import type { CallResult, CallSite, FactPorts } from './call-site.ts';

/** A tool as an agent uses it, whoever provides it. */
export interface Handler<Input = unknown> {
  readonly spec: ToolSpec;
  parse(input: Record<string, unknown>): { input: Input } | { problem: string };
  /** What the charts must know before it runs. */
  facts?(input: Input, ports: FactPorts): Pick<Call, 'seconds' | 'announcement' | 'script' | 'names'>;
  run(input: Input, site: CallSite): CallResult | Promise<CallResult>;
}

export const reply = (text: string): CallResult => ({ content: [textPart(text)], isError: false });
export const refuse = (text: string): CallResult => ({ content: [textPart(text)], isError: true });

export const nonBlank = (problem = 'Must not be blank') => z.string().refine((text) => text.trim() !== '', problem);

type Declared<Schema extends z.ZodType> = Pick<ToolSpec, 'name' | 'description'> & { input: Schema } & Pick<
    Handler<z.output<Schema>>,
    'facts' | 'run'
  >;

/** A handler whose arguments a zod schema describes and checks. */
export function handler<Schema extends z.ZodType>({
  name,
  description,
  input: schema,
  ...rest
}: Declared<Schema>): Handler {
  let spec: ToolSpec | undefined;
  return {
    ...rest,
    get spec() {
      return (spec ??= { name, description, inputSchema: jsonSchemaOf(schema) });
    },
    parse(input) {
      try {
        return parse(schema, input);
      } catch (error) {
        // A user's refinement or transform may throw on whatever the model writes.
        return { problem: messageOf(error) };
      }
    },
  };
}

function parse(schema: z.ZodType, input: Record<string, unknown>): ReturnType<Handler['parse']> {
  let result = schema.safeParse(input);
  // Models write `null` for an argument that they do not give.
  if (!result.success)
    result = schema.safeParse(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)));
  if (result.success) return { input: result.data };
  return {
    problem: result.error.issues
      .map(({ path, message }) => `${z.core.toDotPath(path) || 'arguments'}: ${message}.`)
      .join(' '),
  };
}

/** zod bounds every integer, which tells a model nothing. */
function dropSafeRange({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}

export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any', override: dropSafeRange });
  return rest;
}
