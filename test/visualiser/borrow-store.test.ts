import { VirtualClock } from '../../testing/index.ts';
import { borrowStore, LINGER_MS } from '../../visualiser/borrow-store.ts';

function setUp(running) {
  const world = { running, log: [], spans: async () => [], clock: new VirtualClock() };
  const operator = { spans: () => world.spans() };
  const reach = async () => (world.running ? operator : undefined);
  const open = async () => {
    world.log.push('open');
    return { operator, close: async () => void world.log.push('close') };
  };
  return Object.assign(world, { store: borrowStore({ reach, open }, world.clock) });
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
  await world.store.spans();
  world.spans = () => new Promise((resolve) => world.clock.at(world.clock.now() + 5 * LINGER_MS, () => resolve([])));
  const slow = world.store.spans();
  await world.clock.advance(0);
  world.spans = async () => [];
  await world.store.spans();
  await world.clock.advance(5 * LINGER_MS);
  await slow;
  expect(world.log).toEqual(['open']);
});

test('a host is seen to go and to come back without the store being opened', async () => {
  const world = setUp(true);
  for (const running of [true, false, true]) {
    world.running = running;
    expect(await world.store.live()).toBe(running);
  }
  await world.store.spans();
  expect(world.log).toEqual([]);
});

test('the first read after its host has gone opens the store', async () => {
  const world = setUp(true);
  await world.store.spans();
  world.running = false;
  expect([await world.store.spans(), world.log]).toEqual([[], ['open']]);
});

test('a read that its host dies under is made again on the store', async () => {
  const world = setUp(true);
  world.spans = () => {
    Object.assign(world, { running: false, spans: async () => ['read'] });
    return Promise.reject(new Error('gone'));
  };
  expect(await world.store.spans()).toEqual(['read']);
});
