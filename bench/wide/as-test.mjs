import { inParallel, medianMs, sayso, startHost } from '../kit/host.mjs';

const TURNS_EACH = 10;
const RUNS = 5;

/**
 * `sayso export --as-test` on a stopped store of `turns` standard turns, and the part of that which reads the incident.
 */
export async function asTest({ dir, turns }) {
  const channels = turns / TURNS_EACH;
  const { host, connector, stop } = await startHost(dir, { channels, agent: { forks: true } });
  await inParallel(channels, 100, (channel) =>
    inParallel(TURNS_EACH, 1, () => connector.ask(`c${channel}`, 'Is it raining?')),
  );
  const { id } = (await host.search(`raining in:c${channels >> 1}`)).items[TURNS_EACH / 2];
  const readingMs = await medianMs(RUNS, () => host.incident(id));
  await stop();
  const commandMs = await medianMs(RUNS, (run) => sayso(dir, 'export', '--as-test', id, '--out', `${run}.test.js`));
  return { readingMs, commandMs };
}
