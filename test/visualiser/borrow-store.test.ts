import { VirtualClock } from '../../testing/index.ts';
import { borrowStore, LINGER_MS } from '../../visualiser/borrow-store.ts';

function setUp(running) {
  const world = { running, log: [], spans: async () => [], clock: new VirtualClock() };
  const open = async () => {
    world.log.push('open');
    const operator = { spans: () => world.spans() };
    return { operator, running: world.running, close: async () => void world.log.push('close') };
  };
  return Object.assign(world, { store: borrowStore(open, world.clock) });
}

test('a stopped store is opened once for a burst of reads, and let go after it', async () => {
  const { store, clock, log } = setUp(false);
  await Promise.all([store.spans(), store.spans()]);
  expect(await store.live()).toBe(false);
  await clock.advance(LINGER_MS);
  expect(log).toEqual(['open', 'close']);
  await store.spans();
  await store.close();
  expect(log).toEqual(['open', 'close', 'open', 'close']);
});

test('a store is not closed under a slow read', async () => {
  const world = setUp(false);
  await world.store.live();
  world.spans = () => new Promise((resolve) => world.clock.at(world.clock.now() + 5 * LINGER_MS, () => resolve([])));
  const slow = world.store.spans();
  await world.store.live();
  await world.clock.advance(5 * LINGER_MS);
  await slow;
  expect(world.log).toEqual(['open']);
});

test('when its host goes away, the store is left alone until the next read', async () => {
  const world = setUp(true);
  expect(await world.store.live()).toBe(true);
  await world.clock.advance(10 * LINGER_MS);
  Object.assign(world, { running: false, spans: () => Promise.reject(new Error('gone')) });
  await expect(world.store.spans()).rejects.toThrow('gone');
  await world.clock.advance(LINGER_MS);
  expect(world.log).toEqual(['open', 'close']);
  expect(await world.store.live()).toBe(false);
});
