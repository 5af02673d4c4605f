import { createTestHost, type TestHost, type TestHostOptions } from '../testing/index.ts';

export const GENERAL = '#general (chat / general)';
export const OPS = '#ops (chat / ops)';

const running: TestHost[] = [];

afterEach(async () => {
  for (const host of running.splice(0)) await host.stop();
});

/** A test host that is stopped, and has its journal replayed, when the test ends. */
export async function start(options?: TestHostOptions) {
  const host = await createTestHost(options);
  running.push(host);
  return host;
}
