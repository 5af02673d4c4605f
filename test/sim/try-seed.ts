import { generate } from './generate.ts';
import { check, INVARIANTS } from './oracle/check.ts';
import type { Script } from './script.ts';
import { shrink } from './shrink.ts';
import { simulate } from './simulate.ts';
import { tell } from './story.ts';
import { generateTeam } from './teams/generate.ts';
import { checkTeam } from './teams/oracle/check.ts';

/** The two kinds of script, each with its own oracle. */
export const KINDS = { routes: { generate, check }, teams: { generate: generateTeam, check: checkTeam } };
export type Kind = keyof typeof KINDS;

/** What is wrong, apart from the tags and ids that change as a script shrinks. */
const kindOf = ({ detail }) =>
  detail
    .split('\n')[0]
    .replace(/\([wm]\d+\)|sim-[\w.]+|\b[acns]0\w{6}\b|-[0-9a-f]{12}|\d+|,/g, '')
    .replace(/ +/g, ' ');

/** Runs and checks one seed. A failure comes with its shrunk script, and with `report`, which tells of both. */
export async function trySeed(kind: Kind, seed: number, run = simulate) {
  const { generate, check } = KINDS[kind];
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
  const report = [
    `Seed ${seed} fails. See it with: npm run sim -- --kind ${kind} --seed ${seed}`,
    ...new Set(broken),
    '',
    tell(script),
  ].join('\n');
  return { script, observations: shrunk, report };
}
