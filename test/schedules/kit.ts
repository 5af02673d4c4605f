import { call, VirtualClock } from '../../testing/index.ts';
import { start as startHost } from '../people/kit.ts';

export { DAY, HOUR, MINUTE, spy } from '../people/kit.ts';

/** A host whose clock begins at `now`. */
export async function start({ now = '2030-01-07T06:00:00Z', ...options } = {}) {
  const t = await startHost({ clock: new VirtualClock(Date.parse(now)), ...options });
  return Object.assign(t, {
    fired: () => t.traced('schedule:fired').map(({ timestamp }) => new Date(timestamp).toISOString().slice(5, 16)),
    /** Has the model make these calls of a tool in one round, and resolves to their results. */
    async use(tool, inputs, channel = 'general', message = {}) {
      t.model.script(
        [inputs].flat().map((input) => call(tool, input)),
        call('skip_reply'),
      );
      await t.mention(channel, 'Please.', message);
      return t.model.requests.at(-1).results;
    },
  });
}
