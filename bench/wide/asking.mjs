import { lastValueFrom } from 'rxjs';
import { z } from 'zod';
import { inParallel, medianMs, modelOf, startHost } from '../kit/host.mjs';

const CALLS = 101;
const output = z.object({ total: z.number() });

/** The median milliseconds of each of a program's calls, on a store of `forks` conversations. */
export async function asking({ dir, forks }) {
  const agent = { forks: true, tools: [], model: modelOf(() => ['{"total": 3}']) };
  const { host, stop } = await startHost(dir, { agent });
  const ask = (n, options) => host.ask('ada', 'How many?', { surface: `s${n}`, ...options });
  await inParallel(forks, 50, ask);
  for (let turn = 0; turn < Math.min(forks / 10, 500); turn++) await ask(0);

  const calls = {
    ask: (n) => ask(n + 1),
    askWithOutput: (n) => ask(n + 1, { output }),
    run: () => host.run('ada', 'How many?'),
    stream: (n) => lastValueFrom(host.stream('ada', 'How many?', { surface: `s${n + 1}`, tokens: true })),
    post: (n) => host.post('ada', `Build ${n} is green.`, { to: 'c0' }),
    history: () => host.history('ada/s0'),
    conversations: () => host.conversations('ada'),
    wake: (n) => host.wake('ada', 'A build has failed.', { surface: `s${n + 1}` }),
  };
  const result = {};
  for (const [name, call] of Object.entries(calls)) result[name] = await medianMs(CALLS, call);
  await stop();
  return result;
}
