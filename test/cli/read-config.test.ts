import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readConfig, readStoreConfig } from '../../cli/config/read-config.ts';
import { ConfigError } from '../../protocol/errors.ts';

const folder = mkdtempSync(join(tmpdir(), 'sayso-config-'));
const file = join(folder, 'sayso.json');
afterAll(() => rmSync(folder, { recursive: true }));

function read(content, env = {}, reader = readConfig) {
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return reader(file, env);
}

async function mistake(reading) {
  const error = await reading.catch((error) => error);
  expect(error).toBeInstanceOf(ConfigError);
  return error.message.replaceAll(file, 'FILE');
}

describe('the text of a config', () => {
  test('may have a byte order mark, CRLF, comments and trailing commas', async () => {
    const text =
      '\ufeff// top\r\n{\r\n\r\n  "agents": { "zoë": { "system": "a // b", "servers": ["x",], /* c */ }, },\r\n}';
    expect((await read(text)).agents).toEqual({ zoë: { system: 'a // b', servers: ['x'] } });
  });

  test.each([
    ['{\r\n  "a": 1\r\n  "b": 2\r\n}', 'FILE:3:3: expected "," before this'],
    ['\ufeff{ "a" 1 }', 'FILE:1:7: expected ":"'],
    ['{\n  "a": {\n', 'FILE:3:1: expected "}"'],
    ['', 'FILE:1:1: expected a value'],
    ['[]', 'FILE: expected an object, { … }'],
    ['{ "store": "C:\\data" }', 'FILE:1:12: this text has an unknown escape; write a backslash as \\\\'],
  ])('that reads %j is refused with %j', async (text, message) => {
    expect(await mistake(read(text))).toBe(message);
  });

  test('is never quoted in an error, since it may hold a secret', async () => {
    expect(await mistake(read('{ "token": hunter2 }'))).not.toContain('hunter2');
  });

  test('is refused if it gives a key twice, and each repeat is named', async () => {
    const text = '{ "agents": { "ada": {},\n"ada": {} }, "store": "a",\n  "store": "b" }';
    expect(await mistake(read(text))).toBe('agents.ada: given again at FILE:2:1\nstore: given again at FILE:3:3');
  });

  test.each(['utf16le', 'latin1'] as const)('in %s is refused, not misread', async (encoding) => {
    expect(await mistake(read(Buffer.from('{ "store": "café" }', encoding)))).toMatch(/Save it as UTF-8/);
  });

  test('that is missing points to init', async () => {
    expect(await mistake(readConfig(join(folder, 'absent.json')))).toMatch(/absent\.json: .*sayso init/);
  });
});

describe('a variable', () => {
  const system = async (text, env) => (await read({ agents: { ada: { system: text } } }, env)).agents.ada.system;

  test('is replaced once, by its value exactly as it is', async () => {
    expect(await system('${A}/${B}${EMPTY}', { A: '"$&\\${B}', B: 'b', EMPTY: '' })).toBe('"$&\\${B}/b');
  });

  test('is left alone after a second $, and so is what only looks like one', async () => {
    expect(await system('$${A} $A ${a.b} $$5', { A: 'a' })).toBe('${A} $A ${a.b} $$5');
  });

  test('that is unset is named with its path, each time, and no value is shown', async () => {
    const config = { mcpServers: { chat: { args: ['${SET}${ONE}'], token: '${constructor}' } } };
    expect(await mistake(read(config, { SET: 'hunter2' }))).toBe(
      'mcpServers.chat.args[0]: the environment variable ONE is not set\n' +
        'mcpServers.chat.token: the environment variable constructor is not set',
    );
  });

  test.each(['${KEY:-hunter2}', '${env:KEY}'])('written as %s is refused, not sent as a key', async (text) => {
    const message = await mistake(system(text, { KEY: 'k' }));
    expect(message).toMatch(/^agents\.ada\.system: a variable is written/);
    expect(message).not.toContain('hunter2');
  });

  test('that is unset keeps a store command only from the server that needs it', async () => {
    const mcpServers = { chat: { url: 'ws://127.0.0.1:1', token: '${TOKEN}' }, other: { url: 'ws://127.0.0.1:2' } };
    const { chat, other } = (await read({ mcpServers }, {}, readStoreConfig)).mcpServers;
    await expect(chat.connect()).rejects.toThrow('mcpServers.chat.token: the environment variable TOKEN is not set');
    expect(chat.url).toBeUndefined();
    expect(other).toEqual(mcpServers.other);
  });

  test('that names the store is needed by every command', async () => {
    expect(await mistake(read({ store: '${STATE}/data' }, {}, readStoreConfig))).toMatch(/^store: .*STATE is not set/);
  });
});

describe('a path', () => {
  test('is relative to the file, and so are the defaults', async () => {
    const config = await read({
      mcpServers: { local: { command: './bin/chat', cwd: 'work' }, onPath: { command: 'node', args: ['./a.js'] } },
      agents: { ada: { codeExecution: { python: '.venv/bin/python' } } },
    });
    expect(config).toEqual({
      store: join(folder, 'data'),
      mcpServers: {
        local: { command: join(folder, 'bin/chat'), cwd: join(folder, 'work') },
        onPath: { command: 'node', args: ['./a.js'], cwd: folder },
      },
      agents: { ada: { codeExecution: { python: join(folder, '.venv/bin/python') } } },
    });
  });

  test('that is no path is left for the library to name', async () => {
    const config = { store: '', mcpServers: { a: null, b: { command: 5, cwd: [] } }, agents: 'ada' };
    expect(await read(config)).toEqual(config);
  });
});
