import { z } from 'zod';
import { fileConfig } from '../../protocol/config.ts';
import { code, codeList, table } from './markdown.ts';

type Schema = z.core.JSONSchema.JSONSchema;

export const schema = {
  title: 'Sayso config',
  allowComments: true,
  allowTrailingCommas: true,
  ...z.toJSONSchema(fileConfig, { io: 'input', target: 'draft-7' }),
};

function typeOf({ enum: values, const: only, anyOf, type, items, additionalProperties, properties }: Schema): string {
  if (values) return codeList(values.map((value) => JSON.stringify(value)));
  if (only !== undefined) return code(JSON.stringify(only));
  if (anyOf) return anyOf.map(typeOf).join(' or ');
  if (type === 'array') return `${typeOf(items as Schema)}[]`;
  return type === 'object' && !properties && additionalProperties ? 'map' : String(type);
}

/** A row for each key, followed by the rows of the keys inside it. `listed` has the key that first had each shape. */
function rowsOf({ properties = {}, required = [] }: Schema, prefix: string, listed: Map<string, string>): string[][] {
  return Object.entries(properties as Record<string, Schema>).flatMap(([key, value]) => {
    const inner = (value.items as Schema | undefined) ?? value.anyOf?.find((branch) => branch.properties) ?? value;
    const shown = JSON.stringify(value.default) ?? '{}';
    const fallback = required.includes(key) ? 'required' : ['{}', '[]', '""'].includes(shown) ? '' : code(shown);
    const row = (type: string) => [code(prefix + key), type, fallback, value.description ?? ''];
    if (!inner.properties) return [row(typeOf(value))];
    const shape = JSON.stringify(inner.properties);
    const twin = listed.get(shape);
    if (twin) return [row(code(value.items ? `${twin}[]` : twin))];
    listed.set(shape, prefix + key);
    return [row(typeOf(value)), ...rowsOf(inner, `${prefix}${key}${value.items ? '[]' : ''}.`, listed)];
  });
}

const tableOf = (of: Schema) => table(['Key', 'Type', 'Default', 'Meaning'], rowsOf(of, '', new Map()));
const entryOf = (key: string) => (schema.properties![key] as Schema).additionalProperties as Schema;

export const configTables = () => ({
  host: tableOf(schema),
  server: tableOf(entryOf('mcpServers')),
  agent: tableOf(entryOf('agents')),
});
