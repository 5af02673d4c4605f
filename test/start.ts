import { createTestHost, type TestHost, type TestHostOptions, type TestSettings } from '../testing/index.ts';
import { expectSoundRows } from './store/rows.ts';

export const GENERAL = '#general (chat / general)';
export const OPS = '#ops (chat / ops)';

const MAX_CHECKED_ROWS = 500;

const running: TestHost[] = [];

afterEach(async () => {
  for (const host of running.splice(0)) {
    await host.stop();
    await host.db.open();
    expectSoundRows(await host.db.iterator({ limit: MAX_CHECKED_ROWS }).all());
  }
});

/** A test host with the default settings. When the test ends it is stopped, its journal replayed and its rows checked. */
export async function startAsShipped(options?: TestHostOptions) {
  const host = await createTestHost(options);
  running.push(host);
  return host;
}

export function asResidents({ agent, agents, ...rest }: TestSettings) {
  const resident = (settings) => ({ forks: false, apologies: false, ...settings });
  if (!agents) return { ...rest, agent: resident(agent) };
  return {
    ...rest,
    agent: undefined,
    agents: Object.fromEntries(Object.entries(agents).map(([name, each]) => [name, resident(each)])),
  };
}

/** As `startAsShipped`, but an agent is a resident, with routes and holds, unless it asks for forks. */
export async function start(options: TestHostOptions = {}) {
  const host = await startAsShipped(asResidents(options));
  const { restart } = host;
  return Object.assign(host, {
    restart: (changes: TestSettings = {}) =>
      restart((changes.agent ?? changes.agents) ? asResidents(changes) : changes),
  });
}
