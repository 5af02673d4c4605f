// Writes what is generated from the config schema, or with --check fails if that is out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { z } from 'zod';
import { fileConfig } from '../protocol/config.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const schema = {
  title: 'Sayso config',
  allowComments: true,
  allowTrailingCommas: true,
  ...z.toJSONSchema(fileConfig, { io: 'input', target: 'draft-7' }),
};

function typeOf({ enum: values, anyOf, type, items, additionalProperties, properties }: Schema): string {
  if (values) return values.map((value) => `\`${JSON.stringify(value)}\``).join(', ');
  if (anyOf) return anyOf.map(typeOf).join(' or ');
  if (type === 'array') return `list of ${typeOf(items as Schema)}s`;
  return type === 'object' && !properties && additionalProperties ? 'map' : String(type);
}

/** A row for each key, followed by the rows of the keys inside it. */
function rowsOf({ properties = {}, required = [] }: Schema, prefix = ''): string[] {
  return Object.entries(properties as Record<string, Schema>).flatMap(([key, value]) => {
    const inner = (value.items as Schema | undefined) ?? value.anyOf?.find((branch) => branch.properties) ?? value;
    const shown = JSON.stringify(value.default);
    const fallback = required.includes(key) ? 'required' : shown === undefined || shown === '{}' ? '' : `\`${shown}\``;
    const row = `| \`${prefix}${key}\` | ${typeOf(value)} | ${fallback} | ${value.description ?? ''} |`;
    return [row, ...rowsOf(inner, `${prefix}${key}${value.items ? '[]' : ''}.`)];
  });
}

const tableOf = (of: Schema) => ['| Key | Type | Default | Meaning |', '|-|-|-|-|', ...rowsOf(of)].join('\n');
const entryOf = (key: string) => (schema.properties![key] as Schema).additionalProperties as Schema;
const TABLES = { host: tableOf(schema), server: tableOf(entryOf('mcpServers')), agent: tableOf(entryOf('agents')) };

/** Each generated file as it should be. */
async function generated(): Promise<Record<string, string>> {
  const pretty = async (text: string, filepath: string) =>
    format(text, { ...(await resolveConfig(filepath)), filepath });
  const page = (await readFile('docs/config.md', 'utf8')).replace(
    /(<!-- (host|server|agent) -->)[^]*?(<!-- end -->)/g,
    (_, start: string, name: keyof typeof TABLES, end: string) => `${start}\n\n${TABLES[name]}\n\n${end}`,
  );
  return {
    'sayso.schema.json': await pretty(JSON.stringify(schema), 'sayso.schema.json'),
    'docs/config.md': await pretty(page, 'docs/config.md'),
  };
}

const files = await generated();
const isCheck = process.argv.includes('--check');
for (const [path, text] of Object.entries(files)) {
  if (!isCheck) await writeFile(path, text);
  else if ((await readFile(path, 'utf8')) !== text) throw new Error(`${path} is out of date. Run: npm run reference`);
}
