import { generate } from './generate.ts';
import { shrink } from './shrink.ts';
import { simulate } from './simulate.ts';
import { trySeed } from './try-seed.ts';

const BATCH = 25;
/** Shrinking a failure takes a few hundred runs. */
const PATIENCE_MS = 120_000;
const batches = Array.from({ length: 8 }, (_, index) => [index * BATCH + 1, (index + 1) * BATCH]);

test.each(batches)(
  'The host keeps its promises for seeds %i to %i',
  async (first, last) => {
    for (let seed = first; seed <= last; seed++) expect((await trySeed('routes', seed)).report).toBeUndefined();
  },
  PATIENCE_MS,
);

test('A seed gives the same run every time, and another seed gives another', async () => {
  const runs = new Set();
  for (let seed = 1; seed <= 8; seed++) {
    const run = JSON.stringify(await simulate(generate(seed)));
    expect(JSON.stringify(await simulate(generate(seed)))).toBe(run);
    runs.add(run);
  }
  expect(runs.size).toBe(8);
});

test('Shrinking keeps only what a failure needs', async () => {
  const script = generate(1);
  const crash = { do: 'crash', write: 2, landed: true, times: 3, powerCut: true, forMs: 1000, rush: 2 };
  const fails = async ({ steps }) => steps.some((step) => step.do === 'crash' && step.rush === 2);
  const { steps, setup } = await shrink({ ...script, steps: script.steps.toSpliced(5, 0, crash) }, fails);
  expect(steps).toEqual([{ ...crash, times: 1, powerCut: false, forMs: 0 }]);
  expect(setup.agents.ada.traits).toEqual([]);
});

test('A failure is reported with its seed and a shrunk script', async () => {
  const leaking = async (script) => {
    const run = await simulate({ ...script, steps: [] });
    if (script.steps.some((step) => step.do === 'reply')) run.log.push({ type: 'leftover', what: 'a timer was left' });
    return run;
  };
  const { report } = await trySeed('routes', 3, leaking);
  expect(report).toContain('npm run sim -- --kind routes --seed 3');
  expect(report).toContain('the host comes to rest: a timer was left');
  expect(report).toMatch(/\n1\. \w+ will reply \[\]$/);
});
