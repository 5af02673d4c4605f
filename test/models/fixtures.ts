import { createModel } from '../../adapters/models/create-model.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';
import { providerServer } from './provider-server.ts';

export const KEY = 'made-up-key-0123456789';
export const PROVIDERS = ['anthropic', 'openai', 'openai-compatible'];
export const READ = { name: 'read', description: 'Reads.', inputSchema: { type: 'object' } };

export const text = (text) => ({ type: 'text', text });
const parts = (content) => content.map((part) => (typeof part === 'string' ? text(part) : part));
export const user = (...content) => ({ role: 'user', content: parts(content) });
export const assistant = (...content) => ({ role: 'assistant', content: parts(content) });
export const called = (id, name = 'read', input = {}) => ({ type: 'call', id, name, input });
export const result = (callId, ...content) => ({ role: 'tool', callId, name: 'read', content: parts(content) });

export const request = (more = {}) => ({
  system: 'Be brief.',
  messages: [user('Hello')],
  tools: [READ],
  signal: new AbortController().signal,
  ...more,
});

/** Gives each test of the file its own endpoint and clock. */
export function useProvider() {
  const world = {
    infer(provider, more = {}, { providerOptions, ...config } = {}) {
      const source = { provider, id: 'some-model', baseURL: world.server.baseURL, apiKey: KEY, ...config };
      return createModel(source, { clock: world.clock, toolMode: 'native', providerOptions }).infer(request(more));
    },
    /** The body that a request becomes on the wire. */
    async sent(...args) {
      expect(await world.infer(...args)).toMatchObject({ ok: true });
      return world.server.requests.at(-1).body;
    },
  };
  const { env } = process;
  beforeEach(async () => {
    process.env = Object.fromEntries(
      Object.entries(env).filter(([name]) => !/^(ANTHROPIC|OPENAI|GEMINI|GOOGLE|OPENROUTER|OLLAMA)_/.test(name)),
    );
    Object.assign(world, { server: await providerServer(), clock: new VirtualClock() });
  });
  afterEach(() => {
    process.env = env;
    return world.server.close();
  });
  return world;
}
