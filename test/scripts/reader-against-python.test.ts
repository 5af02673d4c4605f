import fc from 'fast-check';
import { readScript } from '../../machines/rules/scripts/read-script.ts';
import { openInterpreter } from './interpreter-kit.ts';
import { PRELUDE, scripts } from './reader-scripts.ts';

const ROUTING = ['skip_reply', 'chat--say'];
const tools = [...ROUTING, 'chat--read'];

test('whenever Python really calls a routing tool, the gate or the mark had said to wait', async () => {
  const { run, calls } = openInterpreter();
  const seen = { byGate: 0, byMarkAlone: 0, unmarked: 0, cleared: 0 };

  const property = fc.asyncProperty(scripts, async (codes) => {
    await run(`${PRELUDE}\né = kept = Kept = None`);
    let marked = false;
    for (const code of codes) {
      const { mightSilence, marks } = readScript(code, ROUTING);
      const { status } = await run(code, { tools });
      const called = calls.splice(0);
      if (called.some((name) => ROUTING.includes(name))) {
        expect(mightSilence || marked).toBe(true);
        seen[mightSilence ? 'byGate' : 'byMarkAlone']++;
        if (mightSilence && !marks) seen.unmarked++;
      } else if (called.length > 0 && !mightSilence && !marked) seen.cleared++;
      marked ||= marks && status !== 'rejected';
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 2000 });

  // Scripts that called nothing, or a reader that doubted everything, would pass the property too.
  expect(seen.byGate).toBeGreaterThan(500);
  expect(seen.byMarkAlone).toBeGreaterThan(200);
  expect(seen.unmarked).toBeGreaterThan(50);
  expect(seen.cleared).toBeGreaterThan(100);
});
