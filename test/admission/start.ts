import { unseal } from '../../store/checksum.ts';
import { call, type TestHost, type TestHostOptions } from '../../testing/index.ts';
import { start as startResident } from '../start.ts';

/** Unless it is scripted, its model declines to answer. An empty response would earn a follow-up. */
export async function start(options?: TestHostOptions) {
  const t = await startResident(options);
  t.model.otherwise = call('skip_reply');
  return t;
}

/** Runs `arrive` while ada is paused, so that all that it sends is unread, and then lets her answer. */
export async function whilePaused<Result>(t: TestHost, arrive: () => Promise<Result>) {
  await t.host.pause('ada');
  const result = await arrive();
  await t.host.resume('ada');
  await t.idle();
  return result;
}

/** The quoted lines of a request's text: what others wrote. */
export const quoted = (text: string) => text.match(/(?<=^> ).*/gm) ?? [];

/** The quoted lines that each request added to the one before. */
export function heard({ model }: Pick<TestHost, 'model'>) {
  const all = model.requests.map(({ text }) => quoted(text));
  return all.map((lines, at) => lines.slice(all[at - 1]?.length));
}

export const decisions = (t: TestHost) => t.traced('gate:decision').map(({ decision }) => decision);

/** The values in one table of the store. */
export const stored = async ({ db }: TestHost, table) => {
  const { gte, lt } = table.range();
  return (await db.iterator({ gte, lt }).all()).map(([key, sealed]) => unseal(key, sealed));
};
