import { createModel } from '../../adapters/models/create-model.ts';
import { assistant, called, KEY, request, result, user, useProvider } from './fixtures.ts';

const world = useProvider();
const image = (data) => ({ type: 'image', mimeType: 'image/png', data });
const thought = (signature) => ({ type: 'reasoning', text: 'Hm.', provider: { anthropic: { signature } } });
const refusal = (message, status = 400) => ({ status, body: { error: { type: 'invalid_request_error', message } } });
const sent = (pattern) => world.server.requests.map(({ raw }) => raw.match(pattern) ?? []);

const STALE =
  'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.';

function agent(provider, toolMode = 'native') {
  const source = { provider, id: 'some-model', baseURL: world.server.baseURL, apiKey: KEY };
  const model = createModel(source, { clock: world.clock, toolMode });
  return (...messages) => model.infer(request({ messages }));
}

test.each(['native', 'xml'])('stale thinking stays left out in %s mode, and later thinking is sent', async (mode) => {
  const infer = agent('anthropic', mode);
  const history = [user('Summary'), assistant(thought('SIG1'), called('a')), result('a', 'ok')];
  world.server.answer(refusal(STALE));
  expect(await infer(...history)).toMatchObject({ ok: true });
  await infer(...history, assistant(thought('SIG2'), 'Hi.'), user('More'));
  expect(sent(/SIG\d/g)).toEqual([['SIG1'], [], ['SIG2']]);
  expect(history[1].content).toHaveLength(2);
});

test.each([
  'messages.0.content.0.image.source.base64.data: At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels',
  'Too much media: 0 document pages + 104 images > 100',
])('images that were answered make room for a new one after "%s"', async (message) => {
  world.server.answer(refusal(message));
  const history = [user(image('IMG1')), assistant(called('a')), result('a', image('IMG2')), assistant('Nice.')];
  expect(await agent('anthropic')(...history, user(image('IMG3')))).toMatchObject({ ok: true });
  expect(sent(/IMG\d/g)).toEqual([['IMG1', 'IMG2', 'IMG3'], ['IMG3']]);
});

test.each([
  [404, 'No endpoints found that support image input'],
  [400, 'messages[1]: unknown variant `image_url`, expected `text`'],
  [400, 'some-model is not a multimodal model'],
  [400, 'Invalid content type. image_url is only supported by certain models.'],
  [400, 'At most 0 image(s) may be provided in one prompt.'],
  [500, 'image input is not supported'],
])('a model that answers %i "%s" still gets the text beside an image', async (status, message) => {
  world.server.answer(refusal(message, status));
  expect(await agent('openai-compatible')(user('Look', image('IMG1')))).toMatchObject({ ok: true });
  expect(sent(/Look|IMG1|cannot be shown/g)).toEqual([
    ['Look', 'IMG1'],
    ['Look', 'cannot be shown'],
  ]);
});

test('the failure stands once there is nothing more to leave out', async () => {
  world.server.answer(refusal(STALE), refusal(STALE), refusal(STALE));
  const { failure } = await agent('anthropic')(user('a'), assistant(thought('SIG1'), 'b'), user('c'));
  expect([failure.kind, sent(/SIG\d/g)]).toEqual(['rejected', [['SIG1'], [], []]]);
});

test('the tool that an error names is put in words, and if that is refused too, is left out', async () => {
  const tools = ['good', 'bad'].map((name) => ({
    name,
    description: 'A tool.',
    inputSchema: { properties: { $x: {} } },
  }));
  const source = { provider: 'anthropic', id: 'some-model', baseURL: world.server.baseURL, apiKey: KEY };
  const model = createModel(source, { clock: world.clock, toolMode: 'native' });
  world.server.answer(refusal('tools.1.custom.input_schema: no'), refusal('tools.1.custom.description: too long'));
  expect(await model.infer(request({ tools }))).toMatchObject({ ok: true, remedies: ['tool-schema', 'tool'] });
  await model.infer(request({ tools }));
  expect(sent(/good|bad|JSON Schema/g)).toEqual([['good', 'bad'], ['good', 'bad', 'JSON Schema'], ['good'], ['good']]);
  expect(model.refusedTools()).toEqual([{ name: 'bad', isLeftOut: true }]);
});

test("a router's error is read by the words of the provider behind it", async () => {
  const error = { message: 'Provider returned error', code: 400, metadata: { raw: 'prompt is too long' } };
  world.server.answer({ status: 400, body: { error } });
  expect((await agent('openai-compatible')(user('a'))).failure.kind).toBe('too-long');
});
