import { generate } from './generate.ts';
import { check, INVARIANTS } from './oracle/check.ts';
import type { Script } from './script.ts';
import { shrink } from './shrink.ts';
import { simulate } from './simulate.ts';
import { tell } from './story.ts';

/** What is wrong, apart from the tags and ids that change as a script shrinks. */
const kindOf = ({ detail }) =>
  detail
    .split('\n')[0]
    .replace(/\([wm]\d+\)|sim-[\w.]+|\d+|,/g, '')
    .replace(/ +/g, ' ');

/** Runs and checks one seed. A failure comes with its shrunk script, and with `report`, which tells of both. */
export async function trySeed(seed: number, run = simulate) {
  const whole = generate(seed);
  const observations = await run(whole);
  const [first] = await check(observations);
  if (!first) return { script: whole, observations };

  const fails = async (script: Script) =>
    (await check(await run(script))).some((other) => kindOf(other) === kindOf(first));
  const script = await shrink(whole, fails);
  const shrunk = await run(script);
  const broken = (await check(shrunk)).map(
    ({ invariant, detail }) => `${invariant}. ${INVARIANTS[invariant]}: ${detail}`,
  );
  const report = [`Seed ${seed} fails. See it with: npm run sim -- --seed ${seed}`, ...broken, '', tell(script)].join(
    '\n',
  );
  return { script, observations: shrunk, report };
}
