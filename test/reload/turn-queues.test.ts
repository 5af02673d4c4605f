import { TurnQueues } from '../../actors/agent/turn-queue.ts';
import { VirtualClock } from '../../testing/index.ts';

test('a queue follows the lowest maxConcurrent of those who use it now, upwards too', () => {
  const queues = new TurnQueues(new VirtualClock(), () => true);
  const model = (maxConcurrent?) => ({ provider: 'anthropic', id: 'm', maxConcurrent });
  const rooms = [[8, 2, undefined], [8, undefined], [undefined], [100]].map((caps) => {
    queues.fit(caps.map(model));
    return queues.of(model()).lane.room;
  });
  expect(rooms).toEqual([4, 16, 128, 200]);
});
