import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { examine } from '../../cli/doctor/examine.ts';
import { KEY, useProvider } from '../models/fixtures.ts';

const world = useProvider();
const CALLS = { blocks: [{ name: 'ping', json: '{"word":"hello"}' }] };
const refusal = (status, message) => ({ status, body: { error: { message } } });
const model = (id) => ({ provider: 'openai-compatible', id, baseURL: world.server.baseURL, apiKey: KEY });

async function doctor(agents, options = { live: true }) {
  const folder = mkdtempSync(join(tmpdir(), 'sayso-doctor-'));
  try {
    writeFileSync(join(folder, 'sayso.json'), JSON.stringify({ agents }));
    return await examine(join(folder, 'sayso.json'), options);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

test('no model is called unless that is asked for', async () => {
  const { passed } = await doctor({ ada: { model: model('m') } }, {});
  expect(passed).toContain('Model of ada: openai-compatible m (not called)');
  expect(world.server.requests).toEqual([]);
});

test("each model gets one request, fallbacks too, with a tool and without the agent's prompt", async () => {
  world.server.answer(CALLS, refusal(401, `Wrong key ${KEY}`));
  const ada = { model: model('m'), fallbackModels: [model('spare')], system: 'PRIVATE' };
  const { passed, problems } = await doctor({ ada, bo: { model: model('m') } });
  for (const name of ['ada', 'bo'])
    expect(passed).toContain(`Model of ${name}: openai-compatible m (key accepted, model id accepted, tools work)`);
  expect(problems).toEqual([
    {
      problem: 'agents.ada.fallbackModels[0]: its key was refused: HTTP 401: Wrong key [hidden]',
      fix: 'a valid "apiKey"',
    },
  ]);
  expect(world.server.requests.map(({ body }) => [body.model, body.tools.length])).toEqual([
    ['m', 1],
    ['spare', 1],
  ]);
  expect(world.server.requests[0].raw).not.toContain('PRIVATE');
});

test.each([
  ['its key was refused', refusal(400, 'API key not valid.'), 'apiKey'],
  ['the model id "m" was not found', refusal(404, 'The model `m` does not exist'), '"id"'],
  ['the model id "m" was not found', refusal(400, 'm is not a valid model ID'), '"id"'],
  ['it does not take tools', refusal(400, 'm does not support tools'), 'xml'],
  ['it does not take tools', refusal(404, 'No endpoints found that support tool use.'), 'xml'],
  ['it did not call the tool', { blocks: ['Hello.'] }, 'xml'],
  ['its output limit', { blocks: [{ think: 'Hm.' }], end: 'length' }, 'maxOutputTokens'],
  ['it cannot answer for now', refusal(503, 'Overloaded'), ''],
])('the problem is that %s (%#)', async (problem, answer, fix) => {
  world.server.answer(answer);
  const { problems } = await doctor({ ada: { model: model('m') } });
  expect(problems).toMatchObject([{ problem: expect.stringContaining(problem) }]);
  expect(problems[0].fix ?? '').toContain(fix);
});

test('an agent in xml mode is checked in that mode', async () => {
  const written =
    '<function_calls><invoke name="ping"><parameter name="word">hello</parameter></invoke></function_calls>';
  world.server.answer({ blocks: [written] });
  expect((await doctor({ ada: { model: model('m'), toolMode: 'xml' } })).problems).toEqual([]);
  expect(world.server.requests[0].body).not.toHaveProperty('tools');
});
