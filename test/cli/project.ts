import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { Conditions } from '../../testing/conditions.ts';
import { Room } from '../../testing/room.ts';

const SAYSO = ['--import', pathToFileURL(resolve('node_modules/tsx/dist/loader.mjs')).href, resolve('cli/main.ts')];

export const KEYS = { MODEL_KEY: 'made-up-key-0123' };

/** A user's folder, a room and a model endpoint, for driving the real command. */
export class Project {
  folder = mkdtempSync(join(tmpdir(), 'sayso-cli-'));
  room = new Room();
  /** What the model says, one for each request. After that it says nothing. */
  replies = [];
  /** The body of each request to the model. */
  requests = [];
  #children = [];
  #model = createServer(async (request, response) => {
    this.requests.push(await text(request));
    if (request.headers.authorization !== `Bearer ${KEYS.MODEL_KEY}`) return response.writeHead(401).end('{}');
    const choice = {
      index: 0,
      delta: { role: 'assistant', content: this.replies.shift() ?? '' },
      finish_reason: 'stop',
    };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
  });

  async modelUrl() {
    if (!this.#model.listening) await once(this.#model.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#model.address().port}/v1`;
  }

  async configure({ agent = {}, server = {}, host = {} } = {}) {
    const model = { provider: 'openai-compatible', id: 'm', baseURL: await this.modelUrl(), apiKey: '${MODEL_KEY}' };
    const mcpServers = { chat: { url: await this.room.listen(), ...server } };
    writeFileSync(
      join(this.folder, 'sayso.json'),
      JSON.stringify({ mcpServers, agents: { ada: { model, ...agent } }, ...host }),
    );
  }

  /** Starts a command. Its stdin is closed, and it has no variable that `env` does not give. */
  spawn(line, env = {}, options = {}) {
    const child = spawn(process.execPath, [...SAYSO, ...line.split(' ')], {
      cwd: this.folder,
      env: { PATH: process.env.PATH, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      ...options,
    });
    this.#children.push(child);
    return child;
  }

  async sayso(line, env = {}) {
    const child = this.spawn(line, env);
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { status, stdout, stderr };
  }

  /** Starts `sayso run`, and waits until the room has joined it. */
  async run(line = 'run --json', options = {}) {
    const child = this.spawn(line, KEYS, options);
    const conditions = new Conditions();
    const host = {
      child,
      stdout: '',
      stderr: '',
      closed: once(child, 'close'),
      until: (test) => conditions.until(test),
    };
    for (const name of ['stdout', 'stderr']) {
      child[name].setEncoding('utf8').on('data', (data) => {
        host[name] += data;
        conditions.changed();
      });
    }
    const ready = Promise.all([this.room.ready(), host.until(() => /host:ready|Ready/.test(host.stdout))]);
    if (await Promise.race([ready.then(() => false), host.closed])) throw new Error(`It exited: ${host.stderr}`);
    return host;
  }

  async dispose() {
    for (const child of this.#children) child.kill('SIGKILL');
    this.#model.close();
    await this.room.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
