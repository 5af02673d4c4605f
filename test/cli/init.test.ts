import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readEnvFile } from '../../cli/config/env-file.ts';
import { readConfig } from '../../cli/config/read-config.ts';
import { keepSecrets } from '../../cli/init/keep-secrets.ts';
import { setUp } from '../../cli/init/set-up.ts';
import { createHost } from '../../index.ts';
import { PLATFORMS, PROVIDERS } from '../../protocol/config.ts';
import { FakeTelegram, SECRET } from '../telegram/fake-telegram.ts';
import { KEYS, Project } from './project.ts';

let project, fake, printed;
const realEnv = process.env;
const path = (name) => join(project.folder, name);
const read = (name) => readFileSync(path(name), 'utf8');
const modeOf = (name) => statSync(path(name)).mode & 0o777;

beforeEach(async () => {
  [project, fake, printed] = [new Project(), await new FakeTelegram().listen(), ''];
  process.env = { PATH: realEnv.PATH };
  jest.spyOn(process.stdout, 'write').mockImplementation((text) => Boolean((printed += text)));
});

afterEach(async () => {
  process.env = realEnv;
  jest.restoreAllMocks();
  await Promise.all([project.dispose(), fake.close()]);
});

/** Runs init for someone who gives these answers, in order. */
async function answering(answers, flags) {
  const next = async (_, validate, suggestion = '') => {
    const answer = answers.shift() || suggestion;
    if (typeof validate === 'function') expect(validate(answer)).toBeUndefined();
    return answer;
  };
  await setUp({ config: path('sayso.json'), ...flags }, { choose: next, text: next, secret: next });
  expect(answers).toEqual([]);
}

test('it asks again for a token that is rejected, and keeps the secrets out of the config and of what it prints', async () => {
  const answers = ['7000:wrong', 'again', fake.token, '11', 'openai', '', 'made-up-key'];
  await answering(answers, { platform: 'telegram', url: fake.url });
  expect(printed).toMatch(/@BotFather.*rejects the token.*@ada_bot.*sayso run.*t\.me\/ada_bot/s);
  expect(read('.env')).toBe(`TELEGRAM_TOKEN=${fake.token}\nOPENAI_API_KEY=made-up-key\n`);
  expect([modeOf('.env'), read('.gitignore')]).toEqual([0o600, '.env\n/data/\n']);
  expect(printed + read('sayso.json')).not.toMatch(new RegExp(`${SECRET}|made-up-key`));
  expect(await readConfig(path('sayso.json'), await readEnvFile(path('.env')))).toMatchObject({
    mcpServers: { telegram: { token: fake.token, allowFrom: ['11'] } },
    agents: { ada: { model: { provider: 'openai', id: 'gpt-5', apiKey: 'made-up-key' } } },
  });
});

test.each(PROVIDERS)('it writes a config that the host takes for %s', async (provider) => {
  const rest = { ollama: [], 'openai-compatible': ['', ''] }[provider] ?? ['made-up-key'];
  await answering(['none', provider, 'some-model', ...rest]);
  const options = await readConfig(path('sayso.json'), await readEnvFile(path('.env')));
  expect(options.agents.ada.model).toMatchObject({ provider, id: 'some-model' });
  expect(() => createHost(options)).not.toThrow();
});

test.each(PLATFORMS)(
  'with nobody to ask, it names each variable that %s needs, and keeps no secret',
  async (platform) => {
    await setUp({ config: path('sayso.json'), platform });
    expect(readdirSync(project.folder)).toEqual(['.gitignore', 'sayso.json']);
    const named = printed.match(/(?<=Set )[A-Z_]+/g);
    await expect(
      readConfig(path('sayso.json'), Object.fromEntries(named.map((name) => [name, 'x']))),
    ).resolves.toBeTruthy();
  },
);

test('a script gets the same from flags, and then needs no variable', async () => {
  const line = `init --platform telegram --url ${fake.url} --model ollama/qwen3 --save-secrets --config bot/sayso.json`;
  const rejected = await project.sayso(line, { TELEGRAM_TOKEN: '7000:wrong' });
  expect(rejected).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/rejects the token.*Nothing was written/),
  });
  expect(readdirSync(project.folder)).toEqual([]);
  expect((await project.sayso(line, { TELEGRAM_TOKEN: fake.token })).status).toBe(0);
  expect(await project.sayso('doctor --config bot/sayso.json')).toMatchObject({ status: 0, stderr: '' });
}, 60_000);

test.each([
  [{ platform: 'telegram', allow: ['@noor'] }, '--allow: expected the numeric ids'],
  [{ platform: 'matrix', url: 'example.org' }, '--url: expected'],
  [{ platform: 'telegram', saveSecrets: true }, 'TELEGRAM_TOKEN, which is not set'],
  [{ model: { provider: 'openai-compatible', id: 'm' } }, 'needs --base-url'],
])('the flags %j are refused before anything is written', async (flags, message) => {
  await expect(setUp({ config: path('sayso.json'), ...flags })).rejects.toThrow(message);
  expect(readdirSync(project.folder)).toEqual([]);
});

test('a secret that the .env has already is neither asked for nor replaced', async () => {
  writeFileSync(path('.env'), 'ANTHROPIC_API_KEY=old\n');
  process.env.ANTHROPIC_API_KEY = 'new';
  await expect(setUp({ config: path('sayso.json'), saveSecrets: true })).rejects.toThrow(
    'has another ANTHROPIC_API_KEY',
  );
  delete process.env.ANTHROPIC_API_KEY;
  await answering(['none', 'anthropic', '']);
  expect(read('.env')).toBe('ANTHROPIC_API_KEY=old\n');
});

test('a .env that is there keeps its lines, is closed to others, and is reported if git tracks it', async () => {
  const before = '\ufeffFIRST=1\r\nnot a setting\r\nLAST="a b"';
  writeFileSync(path('.env'), before, { mode: 0o644 });
  for (const args of [
    ['init', '-q'],
    ['add', '.env'],
  ])
    execFileSync('git', args, { cwd: project.folder, env: process.env });
  const notes = await keepSecrets(path('.env'), new Map([['KEY', "a#b'c$d"]]));
  expect(read('.env').startsWith(`${before}\r\nKEY=`)).toBe(true);
  expect(await readEnvFile(path('.env'))).toEqual({ FIRST: '1', LAST: 'a b', KEY: "a#b'c$d" });
  expect(modeOf('.env')).toBe(0o600);
  expect(notes.at(-1)).toContain('git rm --cached');
});

test.each([
  ['dist', 'dist\n.env\n/data/\n'],
  ['data\r\n.env*\r\n', 'data\r\n.env*\r\n'],
])('git is told to ignore the store and the .env, in a .gitignore of %j', async (before, after) => {
  writeFileSync(path('.gitignore'), before);
  await setUp({ config: path('sayso.json') });
  expect([read('.gitignore'), (await readConfig(path('sayso.json'), { ANTHROPIC_API_KEY: 'x' })).store]).toEqual([
    after,
    path('data'),
  ]);
});

test('a folder named .env is ignored, and a file in another encoding is named', async () => {
  mkdirSync(path('.env'));
  expect(await readEnvFile(path('.env'))).toEqual({});
  writeFileSync(path('wide'), '\ufeffA=1', 'utf16le');
  await expect(readEnvFile(path('wide'))).rejects.toThrow('not UTF-8');
});

test('the environment wins over the .env, and a server inherits nothing from it', async () => {
  writeFileSync(path('.env'), `MODEL_KEY=${KEYS.MODEL_KEY}\nONE=file\nTWO=file\n`);
  const args = ['-e', 'fs.writeFileSync("seen", JSON.stringify(process.env))'];
  const spy = { command: process.execPath, args, env: { GIVEN: '${ONE} ${TWO}' } };
  await project.configure({ host: { mcpServers: { spy } } });
  await project.sayso('doctor', { TWO: 'real' });
  expect(JSON.parse(read('seen')).GIVEN).toBe('file real');
  expect(read('seen')).not.toMatch(/MODEL_KEY|"ONE"/);
}, 60_000);
