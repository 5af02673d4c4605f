// Writes the config's schema and the tables of the reference pages, or with --check fails if any is out of date.
import { readFile, writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { commandTables } from './write-reference/commands.ts';
import { configTables, schema } from './write-reference/config.ts';
import { toolTables } from './write-reference/tools.ts';
import { traceTables } from './write-reference/traces.ts';

/** The page with each table between its `<!-- name -->` and the next `<!-- end -->`. The text around them is kept. */
async function filled(path: string, tables: Record<string, string>): Promise<string> {
  let page = await readFile(path, 'utf8');
  for (const [name, table] of Object.entries(tables)) {
    const slot = new RegExp(`<!-- ${name} -->[^]*?<!-- end -->`);
    if (!slot.test(page)) throw new Error(`${path} needs the lines <!-- ${name} --> and <!-- end -->.`);
    page = page.replace(slot, () => `<!-- ${name} -->\n\n${table}\n\n<!-- end -->`);
  }
  return page;
}

const files = {
  'sayso.schema.json': JSON.stringify(schema),
  'docs/config.md': await filled('docs/config.md', configTables()),
  'docs/command.md': await filled('docs/command.md', commandTables()),
  'docs/tools.md': await filled('docs/tools.md', await toolTables()),
  'docs/traces.md': await filled('docs/traces.md', traceTables()),
};

const isCheck = process.argv.includes('--check');
for (const [filepath, raw] of Object.entries(files)) {
  const text = await format(raw, { ...(await resolveConfig(filepath)), filepath });
  if (!isCheck) await writeFile(filepath, text);
  else if ((await readFile(filepath, 'utf8')) !== text)
    throw new Error(`${filepath} is out of date. Run: npm run reference`);
}
