import fc from 'fast-check';
import { after } from '../../adapters/clock.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';

test('timers fire at their own times, ties in the order set, and cancelled ones never', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(fc.integer({ min: 1, max: 20 }), fc.boolean()), { size: 'medium' }),
      async (plan) => {
        const clock = new VirtualClock(0);
        const fired = [];
        const cancels = plan.map(([time], index) => clock.at(time, () => fired.push([clock.now(), index])));
        plan.forEach(([, cancelled], index) => cancelled && [cancels[index](), cancels[index]()]);
        const kept = plan.flatMap(([time, cancelled], index) => (cancelled ? [] : [[time, index]]));
        expect(clock.pending).toBe(kept.length);
        await clock.advance(25);
        expect(fired).toEqual(kept.sort(([a], [b]) => a - b));
        expect([clock.now(), clock.pending]).toEqual([25, 0]);
      },
    ),
    { seed: 1, numRuns: 50 },
  ));

test('work that one timer starts can set the next, within the same advance', async () => {
  const clock = new VirtualClock(0);
  const times = [];
  after(clock, 10, async () => {
    await new Promise(setImmediate);
    await new Promise(setImmediate);
    after(clock, 10, () => times.push(clock.now()));
    after(clock, 100, () => times.push(clock.now()));
  });
  await clock.advance(50);
  expect(times).toEqual([20]);
});

test('a timer that is already due fires by itself, but not synchronously', async () => {
  const clock = new VirtualClock(100);
  let fired = false;
  const firing = new Promise((resolve) => clock.at(50, () => resolve((fired = true))));
  expect(fired).toBe(false);
  await firing;
  expect(clock.now()).toBe(100);
});

test('next() jumps to the next timer, and says when there is none', async () => {
  const clock = new VirtualClock(0);
  const callback = jest.fn();
  for (const time of [500, 500, 900]) clock.at(time, callback);
  expect([await clock.next(), clock.now(), callback.mock.calls.length]).toEqual([true, 500, 2]);
  expect([await clock.next(), await clock.next(), clock.now()]).toEqual([true, false, 900]);
});

test.each([-1, NaN, Infinity])('advancing by %d is refused', async (ms) => {
  await expect(new VirtualClock().advance(ms)).rejects.toThrow(/only moves forward/);
});
