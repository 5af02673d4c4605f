import { isRecord } from '../../protocol/mcpl-fields.ts';
import { parseJson, type JsonObject } from './json-object.ts';
import { objectSchema, resolve } from './object-schema.ts';

/** Types parameters by the tool's schema. A value that does not fit stays text, for the tool to refuse by name. */
export function typeParameters(parameters: readonly [string, string][], schema: JsonObject = {}): JsonObject {
  const { properties } = objectSchema(schema);
  const typed = parameters.map(([name, text]): [string, unknown] => {
    const types = typesOf(properties[name], schema, []);
    const value = parseJson(text);
    if (value === undefined) return [name, text];
    // Where text is allowed, an id such as 1700000000.000100 must keep every digit.
    const isText = types.includes('string') && !(typeof value === 'object' && types.includes(typeOf(value)));
    return [name, isText ? text : value];
  });
  return Object.fromEntries(typed);
}

const typeOf = (value: unknown) => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);

function typesOf(schema: unknown, root: JsonObject, path: readonly unknown[]): unknown[] {
  if (!isRecord(schema) || path.includes(schema)) return [];
  const branches = [schema.anyOf, schema.oneOf, schema.allOf, resolve(schema.$ref, root)].flat();
  return [
    ...[schema.type].flat(),
    ...[schema.enum, schema.const].flat().map(typeOf),
    ...branches.flatMap((branch) => typesOf(branch, root, [...path, schema])),
  ];
}
