import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import { Room } from '../../testing/room.ts';
import { providerServer } from '../models/provider-server.ts';
import { Folder } from './folder.ts';
import { CAN_REQUIRE_ESM, PROJECTS, TESTS_IN_USE } from './runners.ts';
import { bin, makeSources } from './sources.ts';

const KEY = { ANTHROPIC_API_KEY: 'made-up-key-0123' };
const ENTRY_POINTS = ['sayso', 'sayso/connector', 'sayso/testing', 'sayso/visualiser'];
const scratch = mkdtempSync(join(tmpdir(), 'sayso-package-'));
const users = { tarball: new Folder(join(scratch, 'from tarball')), 'git URL': new Folder(join(scratch, 'from git')) };
const runners = new Folder(join(scratch, 'runners'));
const projects = [];
let sources, room, provider;

beforeAll(async () => {
  sources = await makeSources(scratch);
  for (const [source, user] of Object.entries(users)) {
    user.write('package.json', '{}');
    await user.run(['npm', 'install', '--prefer-offline', '--no-audit', sources[source]]);
  }
});
beforeEach(async () => {
  room = new Room();
  provider = await providerServer();
});
afterEach(async () => {
  for (const user of [...Object.values(users), ...projects]) user.killAll();
  await Promise.all([room?.close(), provider?.close()]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const filesOf = (user) => {
  const root = join(user.path, 'node_modules/sayso');
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const files = entries.map(({ parentPath, name }) => join(parentPath, name).slice(root.length + 1));
  return files.filter((file) => !file.startsWith('node_modules/')).sort();
};

const importsOf = (code) => [
  ...ts.preProcessFile(code).importedFiles.map(({ fileName }) => fileName),
  ...[...code.matchAll(/createRequire\(import\.meta\.url\)\('(.+?)'\)/g)].map(([, name]) => name),
];

/** The first block of code in a page that has `text` in it. */
const codeIn = (page, text) =>
  [...readFileSync(page, 'utf8').matchAll(/^```\w+\n([^]*?)^```/gm)]
    .map(([, code]) => code)
    .find((code) => code.includes(text));

/** Fails if there is nothing to replace, so that a test cannot go on to dial a sample's address. */
function replaced(text, from, to) {
  expect(text).toContain(from);
  return text.replace(from, () => to);
}

describe.each(Object.entries(users))('installed from a %s', (_, user) => {
  const sayso = (...args) => ['npx', '--no', 'sayso', ...args];

  test('init, doctor, run, a Python script, why and inspect work', async () => {
    await user.run(sayso('init'));
    expect(existsSync(join(user.path, /"\$schema": "(.*)"/.exec(user.read('sayso.json'))[1]))).toBe(true);
    const settings = [
      ['"mcpServers": {', `"mcpServers": { "chat": { "url": "${await room.listen()}" },`],
      ['"provider": "anthropic",', `"provider": "anthropic", "baseURL": "${provider.baseURL}",`],
      ['"ada": {', '"ada": { "codeExecution": true,'],
    ];
    user.write(
      'sayso.json',
      settings.reduce((text, [from, to]) => replaced(text, from, to), user.read('sayso.json')),
    );
    expect(await user.run(sayso('doctor'), KEY)).toMatch(/Python of ada[^]*Server chat: ready[^]*No problems/);

    const host = user.start(sayso('run'), KEY);
    await host.prints(/Ready/);
    await room.ready();
    const script = { name: 'code_execution', json: JSON.stringify({ code: 'print("sum", 6 * 7)' }) };
    provider.answer({ blocks: [script] }, { blocks: ['It is 42.'] });
    await room.mention('general', 'What is six times seven?');
    const [, id] = await host.prints(/Message (\S+) in #general[^]*ada posted/);
    expect(room.lines).toEqual(['general: It is 42.']);
    expect(provider.requests[1].raw).toContain('sum 42');
    expect(await user.run(sayso('why', id))).toMatch(/published to #general/);

    const inspect = user.start(sayso('inspect'));
    const [url] = await inspect.prints(/^http:\S+(?=\n)/);
    const page = await (await fetch(url)).text();
    const assets = [...page.matchAll(/(?:src|href)="([\w./-]+\.(?:js|css))"/g)].map(([, path]) => path);
    expect(assets.length).toBeGreaterThan(0);
    for (const path of assets) expect([path, (await fetch(new URL(path, url))).status]).toEqual([path, 200]);
    await inspect.interrupt();
    expect((await host.interrupt()).stdout).toContain('Stopping');
    expect(await user.run(sayso('status'))).toMatch(/The host is stopped/);
  });

  test("each entry point has full types under a strict compiler that checks libraries' too", async () => {
    cpSync('test/package/typed-use.mts', join(user.path, 'typed-use.mts'));
    user.write('typed-use.cts', ENTRY_POINTS.map((name, i) => `export * as entry${i} from '${name}';`).join('\n'));
    const flags = '--noEmit --strict --skipLibCheck false --module nodenext --target es2023 --lib es2023 --types node';
    const typeRoots = ['--typeRoots', resolve('node_modules/@types')];
    expect(await user.run([bin('tsc'), ...flags.split(' '), ...typeRoots, 'typed-use.mts', 'typed-use.cts'])).toBe('');
  });

  test('importing it changes nothing, and prints nothing', async () => {
    cpSync('test/package/import-probe.mjs', join(user.path, 'import-probe.mjs'));
    const { before, after } = JSON.parse(await user.run(['node', 'import-probe.mjs']));
    expect(after).toEqual(before);
  });
});

describe('the tarball', () => {
  const user = users.tarball;
  const readShipped = (file) => user.read(`node_modules/sayso/${file}`);

  test('passes publint', () => user.run([bin('publint'), 'run', '--strict', sources.tarball]));

  test('passes attw, in every mode of resolution', () => user.run([bin('attw'), sources.tarball]));

  test('holds what an install from git does', () => expect(filesOf(user)).toEqual(filesOf(users['git URL'])));

  test('holds only documents, examples, and what the present sources build', () => {
    const known = [
      /^(package\.json|sayso\.schema\.json|README\.md|CHANGELOG\.md|LICENSE)$/,
      /^docs\/.*\.(md|svg|png)$/,
      /^examples\/[\w.-]+\.(mjs|service)$/,
      /^dist\/adapters\/python\/interpreter\.py$/,
      /^dist\/visualiser\/\w+\/[\w-]+\.(html|css|js|json)$/,
    ];
    const isBuilt = (file) =>
      /^dist\/(?!test\/)/.test(file) && existsSync(file.slice(5).replace(/\.(d\.c?ts|c?js)$/, '.ts'));
    expect(filesOf(user).filter((file) => !isBuilt(file) && !known.some((pattern) => pattern.test(file)))).toEqual([]);
  });

  test('declares each package that it imports, and no other', () => {
    const imported = filesOf(user)
      .filter((file) => /^dist\/.*\.(js|ts)$/.test(file))
      .flatMap((file) => importsOf(readShipped(file)))
      .filter((name) => !name.startsWith('.') && !name.startsWith('sayso/') && !isBuiltin(name))
      .map((name) => /^(@[^/]+\/)?[^/]+/.exec(name)[0]);
    const { dependencies, peerDependencies } = JSON.parse(readShipped('package.json'));
    // The types of @ai-sdk/provider import these, and it does not declare them.
    const needed = new Set([...imported, '@types/json-schema']);
    expect([...needed].sort()).toEqual(Object.keys({ ...dependencies, ...peerDependencies }).sort());
  });

  test('installs nothing that needs a newer Node than it does', async () => {
    const { engines } = JSON.parse(readShipped('package.json'));
    const oldest = /^>=(\d+)[.\d]*$/.exec(engines.node)[1];
    const tooNew = `:attr(engines, [node]):not(:semver(${oldest}, :attr(engines, [node]), intersects))`;
    expect(JSON.parse(await user.run(['npm', 'query', tooNew])).map(({ pkgid }) => pkgid)).toEqual([]);
  });
});

describe('the examples', () => {
  const user = users.tarball;
  const OUTPUT = {
    'embed.mjs': /^general\/trip: Sunny in Oslo\.\n$/,
    'voice-relay.mjs': /^\[stage\] Let me think\.\n\[stage\] We open at nine\.\n\[stage\] \(end of utterance\)\n$/,
    'refund.mjs':
      /^billing wants .*"euros":20}\nchat\/tam approved it\ngeneral: Your 20 euros are on their way back\.\n$/,
    'use-connector.mjs': /^garden\/tomatoes: Yes, in the evening\.\n$/,
    'missing-reply.test.mjs': /pass 2\n. fail 0/,
  };
  beforeAll(() => cpSync(join(user.path, 'node_modules/sayso/examples'), user.path, { recursive: true }));

  test.each(
    readdirSync('examples').filter(
      (file) => file.endsWith('.mjs') && !['connector.mjs', 'web-chat.mjs'].includes(file),
    ),
  )('%s runs without a key, and again on what it has stored', async (file) => {
    for (let run = 0; run < 2; run++) expect(await user.run(['node', file])).toMatch(OUTPUT[file]);
  });

  test("the README's program answers its own question and a mention, and stops at Ctrl-C", async () => {
    const code = replaced(codeIn('README.md', 'createHost('), 'ws://127.0.0.1:9000', await room.listen());
    user.write('readme.mjs', code);
    provider.answer({ blocks: [{ name: 'weather', json: '{"city":"Oslo"}' }] }, { blocks: ['Sunny.'] });
    rmSync(join(user.path, 'data'), { recursive: true, force: true });
    const program = user.start(['node', 'readme.mjs'], { ...KEY, ANTHROPIC_BASE_URL: provider.baseURL });
    await program.prints(/^Sunny\.\n/);
    expect(provider.requests[1].raw).toContain('Sunny in Oslo.');
    await room.mention('general');
    await program.prints(/^general: Hi\.$/m);
    expect(await program.interrupt()).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('a project of tests', () => {
  // The projects are folders of this one, so one install serves them all.
  beforeAll(async () => {
    cpSync('test/package/runners/package.json', join(runners.path, 'package.json'));
    await runners.run(['npm', 'install', '--prefer-offline', '--no-audit', sources.tarball]);
  });

  function run({ files, command, env }, ...args) {
    const project = new Folder(mkdtempSync(join(runners.path, 'project-')));
    projects.push(project);
    for (const [name, text] of Object.entries(files)) project.write(name, text);
    return project.run([...command, ...args], { ...env, PROVIDER_URL: provider.baseURL });
  }

  test.each(Object.entries(PROJECTS))('passes under %s', async (_, project) => {
    expect(project.passed(await run(project))).toBe(TESTS_IN_USE);
  });

  const withTest = (name, code) => ({ ...PROJECTS[name], files: { ...PROJECTS[name].files, 'use.test.ts': code } });

  test("passes the manual's regression test under ts-jest", async () => {
    const project = withTest('ts-jest, CommonJS, node10', codeIn('docs/testing.md', 'createTestHost('));
    expect(project.passed(await run(project, '-t', 'Ada answers'))).toBe(1);
  });

  test('passes the test that `export --as-test` writes, with no key', async () => {
    const project = new Folder(mkdtempSync(join(runners.path, 'project-')));
    projects.push(project);
    const model = { provider: 'anthropic', id: 'm', baseURL: provider.baseURL, apiKey: '${ANTHROPIC_API_KEY}' };
    const config = { store: 'data', mcpServers: { chat: { url: await room.listen() } }, agents: { ada: { model } } };
    project.write('package.json', '{}');
    project.write('sayso.json', JSON.stringify(config));
    const sayso = join(runners.path, 'node_modules/.bin/sayso');
    const host = project.start([sayso, 'run'], KEY);
    await host.prints(/Ready/);
    await room.ready();
    await room.mention('general', 'Are you there?', { messageId: 'asked' });
    await host.prints(/ada posted/);
    await host.interrupt();
    await project.run([sayso, 'export', '--as-test', 'asked']);
    expect(project.read('incident.test.js')).toMatch(/toEqual\(.*Hi\./);
    expect(JSON.parse(await project.run(['npx', '--no', '--', 'jest', '--json'])).numPassedTests).toBe(1);
  });

  test('can load every module under jest, so nothing that loads lazily needs a package that is only ESM', async () => {
    const modules = filesOf(runners).filter((file) => file.endsWith('.cjs'));
    expect(modules).toContain('dist/connectors/slack/slack.cjs');
    const code = `test.each(${JSON.stringify(modules)})('%s', (file) => void require('../node_modules/sayso/' + file));`;
    const project = withTest('babel-jest, CommonJS', code);
    expect(project.passed(await run(project))).toBe(modules.length);
  });

  test('gets one copy from `require` and `import`, on a Node that can require ES modules', async () => {
    const same = "import('sayso').then(({ Refused }) => console.log(Refused === require('sayso').Refused))";
    expect(await runners.run(['node', '-e', same])).toBe(`${CAN_REQUIRE_ESM}\n`);
  });
});
