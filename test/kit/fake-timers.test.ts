import { createTestHost } from '../../testing/index.ts';

afterEach(() => jest.useRealTimers());

test("a test host works under the runner's fake timers", async () => {
  jest.useFakeTimers();
  const { room, model, idle, stop } = await createTestHost();
  model.script('Here.');
  await room.mention('general');
  await idle();
  expect(room.lines).toEqual(['general: Here.']);
  await stop();
});
