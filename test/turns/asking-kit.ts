import { firstValueFrom, toArray } from 'rxjs';
import { z } from 'zod';
import { tool } from '../../index.ts';
import { createTestHost } from '../../testing/index.ts';

const hosts = [];
afterEach(() => Promise.all(hosts.splice(0).map((t) => t.stop())));
export async function start(agent = {}) {
  hosts.push(await createTestHost({ agent }));
  return hosts.at(-1);
}

export const seen = (request) => JSON.stringify(request);
export const echo = (request) => `Answer ${[...seen(request).matchAll(/Question (\d)/g)].at(-1)[1]}.`;
export const look = (run = () => 'seen', name = 'look') =>
  tool({ name, description: 'Looks.', input: z.object({}), run });
export const all = (stream) => firstValueFrom(stream.pipe(toArray()));
/** Runs of tokens are joined, and usage is left out. */
export const outline = (events) =>
  events
    .filter(({ type }, at) => type !== 'usage' && !(type === 'tokens' && events[at - 1]?.type === type))
    .map(({ type, state }) => state ?? type);
