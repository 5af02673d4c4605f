import { createModel } from '../../adapters/models/create-model.ts';
import { providerOf } from '../../adapters/models/provider.ts';
import { keyOf, lacksKey } from '../../adapters/models/vendors.ts';
import { createHost } from '../../index.ts';
import { ScriptedModel } from '../../testing/scripted-model.ts';
import { assistant, called, KEY, request, result, user, useProvider } from './fixtures.ts';

const world = useProvider();
const IMAGE = { type: 'image', mimeType: 'image/png', data: 'aW1hZ2U=' };

/** The options that a model object is called with. */
async function given(fields, messages, providerOptions) {
  const scripted = new ScriptedModel().script('Hi.');
  let options;
  const doStream = (sent) =>
    scripted.doStream({ ...(options = sent), prompt: [{ role: 'user', content: user('a').content }] });
  const source = { specificationVersion: 'v3', provider: 'mine', modelId: 'm', ...fields, doStream };
  const model = createModel(source, { clock: world.clock, toolMode: 'native', providerOptions });
  expect(await model.infer(request({ messages }))).toMatchObject({ ok: true });
  return options;
}

describe('a model object', () => {
  test.each([
    ['v3', IMAGE.data, { type: 'image-data', data: IMAGE.data }],
    ['v4', { type: 'data', data: IMAGE.data }, { type: 'file', data: { type: 'data', data: IMAGE.data } }],
  ])('of specification %s gets images in its own form', async (specificationVersion, data, inResult) => {
    const messages = [user(IMAGE), assistant(called('a')), result('a', IMAGE)];
    const { prompt } = await given({ specificationVersion, provider: 'anthropic.messages' }, messages);
    expect(prompt[1].content).toEqual([{ type: 'file', mediaType: 'image/png', data }]);
    expect(prompt[3].content[0].output.value).toEqual([{ ...inResult, mediaType: 'image/png' }]);
  });

  test.each([
    ['v2', 'has specification v2'],
    ['v5', 'has specification v5'],
    [undefined, 'has no "specificationVersion"'],
  ])('of specification %s is refused by name', (specificationVersion, words) => {
    const odd = { specificationVersion, provider: 'mine.chat', modelId: 'odd', doStream() {} };
    const model = { ...odd, specificationVersion: 'v4' };
    const create = (ada) => () => createHost({ agents: { ada } });
    expect(create({ model })).not.toThrow();
    expect(create({ model: odd })).toThrow(`agents.ada.model: the model mine.chat odd ${words}`);
    expect(create({ model, fallbackModels: [odd] })).toThrow('agents.ada.fallbackModels[0]: the model mine.chat odd');
  });

  test.each([
    ['openai.responses', undefined, { openai: { store: false } }],
    ['renamed.responses', { openai: { user: 'a' } }, { openai: { store: false, user: 'a' } }],
    ['azure.responses', { azure: { user: 'a' } }, { openai: { store: false }, azure: { store: false, user: 'a' } }],
    ['openai.responses', { openai: { store: true } }, { openai: { store: true } }],
    ['openai.chat', undefined, undefined],
  ])('from %s with the options %j is sent %j', async (provider, options, sent) => {
    expect((await given({ provider }, [user('a')], options)).providerOptions).toEqual(sent);
  });

  test.each([
    [{ provider: 'mistral.chat' }, /^[a-zA-Z0-9]{9}$/],
    [{ provider: 'openai.chat' }, /^.{1,40}$/],
    [{ provider: 'amazon-bedrock', modelId: 'anthropic.claude-sonnet' }, /^[\w-]+$/],
    [{ provider: 'moonshotai.chat' }, /^functions\.a+:0$/],
  ])("%j gets another provider's call id as %s", async (fields, legal) => {
    const id = `functions.${'a'.repeat(40)}:0`;
    const { prompt } = await given(fields, [user('Go'), assistant(called(id)), result(id, 'ok')]);
    const [inCall, inResult] = prompt.slice(2).map(({ content }) => content[0].toolCallId);
    expect([inCall, inResult]).toEqual([expect.stringMatching(legal), inCall]);
  });
});

test("Mistral's rule for call ids holds at its own address", () => {
  const at = (baseURL) => providerOf({ provider: 'openai-compatible', id: 'm', baseURL }).callIds?.test('call_1');
  expect([at('https://api.mistral.ai/v1'), at(world.server.baseURL)]).toEqual([false, undefined]);
});

test("OpenAI is sent no other provider's reasoning", async () => {
  const foreign = [{ anthropic: { signature: 's' } }, { sayso: { reasoningContent: true } }, undefined];
  const thoughts = foreign.map((provider) => ({ type: 'reasoning', text: 'Hm.', provider }));
  const { input } = await world.sent('openai', { messages: [user('a'), assistant(...thoughts, 'b'), user('c')] });
  expect(input.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'user']);
});

test('OpenRouter gets its own fields from the options', async () => {
  const openrouter = { reasoning: { effort: 'low' }, provider: { order: ['first'] } };
  expect(await world.sent('openrouter', {}, { providerOptions: { openrouter } })).toMatchObject(openrouter);
});

describe('Ollama', () => {
  const lines = (...events) => ({ status: 200, body: events.map((event) => JSON.stringify(event)).join('\n') });
  const said = { message: { content: 'Hi.' } };

  test('gets its settings where it reads them, and a window that the options may change', async () => {
    world.server.answer(lines(said, { done: true }), lines(said, { done: true }));
    const plain = await world.sent('ollama', { temperature: 0, maxOutputTokens: 99 });
    expect(plain.options).toEqual({ num_ctx: 32_768, temperature: 0, num_predict: 99 });
    expect(plain).not.toHaveProperty('think');
    const providerOptions = { ollama: { think: 'low', options: { num_ctx: 8192 } } };
    expect(await world.sent('ollama', {}, { providerOptions })).toMatchObject(providerOptions.ollama);
  });

  test.each([
    [
      'carries an error',
      [said, { error: 'out of memory' }],
      { failure: { kind: 'transient', detail: 'out of memory' } },
    ],
    ['just stops', [said], { failure: { kind: 'transient' } }],
    ['reaches the output limit', [said, { done: true, done_reason: 'length' }], { finish: 'length' }],
  ])('tells of a stream that %s', async (_, events, outcome) => {
    world.server.answer(lines(...events));
    expect(await world.infer('ollama')).toMatchObject(outcome);
  });

  test('needs a key, and is given the variable, only at ollama.com', () => {
    const models = [undefined, world.server.baseURL, 'https://ollama.com'].map((baseURL) => ({
      provider: 'ollama',
      id: 'm',
      baseURL,
    }));
    expect(models.map(lacksKey)).toEqual([false, false, true]);
    process.env.OLLAMA_API_KEY = KEY;
    expect(models.map(keyOf)).toEqual([undefined, undefined, KEY]);
  });
});
