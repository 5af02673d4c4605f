import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import { type JsonObject } from './json-object.ts';

export interface ObjectSchema extends JsonObject {
  type: 'object';
  properties: JsonObject;
  required?: string[];
}

const REFUSED_AT_TOP = new Set('$schema $ref allOf anyOf oneOf not enum const required'.split(' '));

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/**
 * Providers take only a plain object schema at a tool's top level. This folds references and combinators into one that
 * allows at least as much: the tool still checks its own arguments.
 */
export function objectSchema(schema: JsonObject, root = schema, path: readonly unknown[] = []): ObjectSchema {
  const fold = (branches: unknown[]) =>
    branches
      .filter(isRecord)
      .filter((branch) => !path.includes(branch))
      .map((branch) => objectSchema(branch, root, [...path, schema]));
  const all = fold([resolve(schema.$ref, root), ...listOf(schema.allOf)]);
  const any = fold([...listOf(schema.anyOf), ...listOf(schema.oneOf)]);

  const forms = new Map<string, unknown[]>();
  for (const { properties } of [schema, ...all, ...any]) {
    for (const [name, form] of Object.entries(isRecord(properties) ? properties : {})) {
      const known = forms.get(name) ?? [];
      if (!known.some((other) => isDeepStrictEqual(other, form))) forms.set(name, [...known, form]);
    }
  }
  const required = new Set([
    ...listOf(schema.required).map(String),
    ...all.flatMap((branch) => branch.required ?? []),
    ...(any[0]?.required ?? []).filter((name) => any.every((branch) => branch.required?.includes(name))),
  ]);
  return {
    ...Object.fromEntries(Object.entries(schema).filter(([keyword]) => !REFUSED_AT_TOP.has(keyword))),
    type: 'object',
    properties: Object.fromEntries([...forms].map(([name, anyOf]) => [name, anyOf.length > 1 ? { anyOf } : anyOf[0]])),
    ...(required.size > 0 && { required: [...required] }),
  };
}

/** Follows a `$ref` within the same schema. */
export function resolve(reference: unknown, root: JsonObject): unknown {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  const keys = reference.slice(2).split('/');
  return keys.reduce<unknown>((node, key) => (isRecord(node) ? node[key] : undefined), root);
}
