import { setTimeout as sleep } from 'node:timers/promises';
import { mention } from '../kit/connector.mjs';
import { heapMb, modelOf, startHost } from '../kit/host.mjs';

const BATCH = 100;

/** `forks` threads ask at once. The provider serves `slots` at a time, and answers any further request with 429. */
export async function crowd({ dir, forks, slots = 50, serviceMs = 500 }) {
  const instant = modelOf(() => ['Here.']);
  let [open, requests, answered] = [0, 0, 0];
  async function doStream(options) {
    requests++;
    if (open >= slots) throw Object.assign(new Error('Too many requests'), { statusCode: 429 });
    open++;
    await sleep(serviceMs);
    open--;
    return instant.doStream(options);
  }
  const { connector, stop } = await startHost(dir, { agent: { forks: true, model: { ...instant, doStream } } });
  const allAnswered = new Promise((resolve) => {
    connector.onPublish = ({ content }) => content[0].text === 'Here.' && ++answered === forks && resolve();
  });

  const began = performance.now();
  for (let first = 0; first < forks; first += BATCH)
    await connector.incoming(
      Array.from({ length: BATCH }, (_, n) => ({ ...mention('c0', 'Hello?'), threadId: `t${first + n}` })),
    );
  await sleep(serviceMs);
  const inLine = forks - answered;
  const heapInLineMb = heapMb();
  await allAnswered;
  const seconds = (performance.now() - began) / 1000;
  await stop();
  return { seconds, overProvider: (seconds * 1000) / ((forks / slots) * serviceMs), requests, inLine, heapInLineMb };
}
