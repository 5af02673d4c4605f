import { modelFindings } from '../../cli/doctor/model-findings.ts';

afterEach(() => jest.restoreAllMocks());

function findings(model, env = {}) {
  jest.replaceProperty(process, 'env', env);
  return modelFindings({ id: 'm', ...model });
}

test("a vendor's model needs a key, from its settings or from the usual variable", () => {
  expect(findings({ provider: 'openai', apiKey: '' })).toMatchObject([
    { fix: expect.stringContaining('${OPENAI_API_KEY}') },
  ]);
  expect(findings({ provider: 'openai' }, { OPENAI_API_KEY: 'made-up' })).toEqual([]);
  expect(findings({ provider: 'openai-compatible', baseURL: 'http://127.0.0.1:1/v1' })).toEqual([]);
});

test('a badly pasted key and a whole endpoint URL are found, and neither is quoted', () => {
  const found = findings({
    provider: 'anthropic',
    apiKey: 'Bearer hunter2',
    baseURL: 'http://127.0.0.1/hunter2/messages',
  });
  expect(found).toMatchObject([
    { problem: expect.stringContaining('pasted') },
    { fix: expect.stringContaining('"/messages"') },
  ]);
  expect(JSON.stringify(found)).not.toContain('hunter2');
});
