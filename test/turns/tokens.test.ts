import { MemoryLevel } from 'memory-level';
import { firstValueFrom, toArray } from 'rxjs';
import { createHost } from '../../index.ts';
import { KEY, useProvider } from '../models/fixtures.ts';

const world = useProvider();
const ANSWER = 'One two three';
const PIECES = ['One ', 'two ', 'thre', 'e'];
let host;

beforeEach(async () => {
  const model = { provider: 'anthropic', id: 'some-model', baseURL: world.server.baseURL, apiKey: KEY };
  host = createHost({ store: new MemoryLevel({ storeEncoding: 'utf8' }), agents: { ada: { model } } });
  await host.start();
  world.server.answer({ blocks: [ANSWER] });
});
afterEach(() => host.stop());

const textsOf = (events, type) => events.filter((event) => event.type === type).map(({ text }) => text);

test('a subscriber to traces$ gets each token, and one to tracesWithoutTokens$ gets all the rest', async () => {
  const [all, rest] = [[], []];
  host.traces$.subscribe((trace) => all.push(trace));
  host.tracesWithoutTokens$.subscribe((trace) => rest.push(trace));
  expect(await host.ask('ada', 'Count.')).toBe(ANSWER);
  expect(textsOf(all, 'inference:tokens')).toEqual(PIECES);
  expect(rest).toEqual(all.filter(({ type }) => type !== 'inference:tokens'));
});

test('a stream gets each token though nobody subscribes to traces', async () => {
  const events = await firstValueFrom(host.stream('ada', 'Count.', { tokens: true }).pipe(toArray()));
  expect(textsOf(events, 'tokens')).toEqual(PIECES);
});

test('a subscriber gets the tokens of a response that has not ended', async () => {
  await host.ask('ada', 'Count.');
  world.server.answer({ blocks: [ANSWER], end: 'stall' });
  const last = new Promise((resolve) => host.traces$.subscribe(({ text }) => text === PIECES.at(-1) && resolve()));
  await host.send('ada', 'Again.');
  await last;
  await host.abort('ada/api');
  expect(await world.server.requests[1].closed).toBeUndefined();
});
