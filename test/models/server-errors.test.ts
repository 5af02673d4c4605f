import { probingServerErrors } from '../../adapters/models/server-errors.ts';
import { textOf, textPart } from '../../protocol/messages.ts';

const ERROR = { ok: false, failure: { kind: 'transient', detail: 'HTTP 500: Something went wrong.' } };

/** The outcomes of five requests of that length, and how many the server got. */
async function fiveRequests(chars, fails) {
  let requests = 0;
  const infer = async ({ messages }) => (fails(textOf(messages[0].content), ++requests) ? ERROR : { ok: true });
  const model = probingServerErrors({ id: 'm', infer });
  const request = { system: '', tools: [], messages: [{ role: 'user', content: [textPart('x'.repeat(chars))] }] };
  const outcomes = [];
  while (outcomes.length < 5) outcomes.push((await model.infer(request)).failure?.kind ?? 'ok');
  return [outcomes.slice(2).join(' '), requests];
}

test('a 500 that only a long prompt gets is a rejection in the end', async () => {
  expect(await fiveRequests(20_000, (text) => text.length > 10_000)).toEqual(['transient rejected rejected', 9]);
});

test('a server that is down has rejected nothing', async () => {
  expect(await fiveRequests(20_000, () => true)).toEqual(['transient transient transient', 7]);
});

test('a server that comes back for the probe is asked again', async () => {
  expect(await fiveRequests(20_000, (_, count) => count <= 4)).toEqual(['transient ok ok', 7]);
});

test('a short prompt causes no probe', async () => {
  expect(await fiveRequests(100, () => true)).toEqual(['transient transient transient', 5]);
});
