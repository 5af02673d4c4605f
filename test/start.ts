import { createTestHost, type TestHost, type TestHostOptions } from '../testing/index.ts';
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

/** A test host that is stopped, and has its journal replayed and its rows checked, when the test ends. */
export async function start(options?: TestHostOptions) {
  const host = await createTestHost(options);
  running.push(host);
  return host;
}
