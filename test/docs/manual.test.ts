import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'jsonc-parser';
import { createProgram } from '../../cli/program.ts';
import { fileConfig } from '../../protocol/config.ts';

const DOCS = readdirSync('docs')
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`);
const PAGES = ['README.md', 'CHANGELOG.md', ...DOCS];

const read = (page) => readFileSync(page, 'utf8');
const all = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);
const outsideBlocks = (page) => read(page).replace(/^```[^]*?^```/gm, '');

/** As GitHub makes them. */
const anchorsOf = (page) =>
  all(outsideBlocks(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('the README links to every page', () => {
  expect(DOCS.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

test.each(PAGES)('each link in %s leads to a file and a heading that exist', (page) => {
  const broken = all(outsideBlocks(page), /(?<!\\)\[[^[\]]*\]\((?!https:)(.+?)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test.each(PAGES)('each `sayso` command in %s exists, and has the options that it is given', (page) => {
  const wrong = all(read(page).replaceAll('\\\n', ''), /(?:^|`|npx |\$ )sayso ([a-z][^`#\n]*)/gm).filter((line) => {
    const [name, ...rest] = line.trim().split(/\s+/);
    const parent = createProgram().commands.find((each) => each.name() === name);
    const command =
      parent?.commands.length && rest[0] ? parent.commands.find((each) => each.name() === rest[0]) : parent;
    const options = rest.filter((word) => /^--\w/.test(word));
    return !command || options.some((option) => !command.options.some(({ long }) => long === option));
  });
  expect(wrong).toEqual([]);
});

test('each sample of config is valid, as part of the file, of `mcpServers` or of an agent', () => {
  const samples = PAGES.flatMap((page) => all(read(page), /^```jsonc\n([^]*?)^```/gm));
  const model = { provider: 'ollama', id: 'm' };
  const invalid = samples.filter((sample) => {
    const errors = [];
    const part = parse(`{${sample}}`, errors, { allowTrailingComma: true });
    const configs = [part, { mcpServers: part }, { agents: { ada: { model, ...part } } }];
    return errors.length > 0 || !configs.some((config) => fileConfig.safeParse(config).success);
  });
  expect(samples.length).toBeGreaterThan(10);
  expect(invalid).toEqual([]);
});
