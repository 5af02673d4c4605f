import { simulate } from '../simulate.ts';
import { trySeed } from '../try-seed.ts';
import { generateTeam } from './generate.ts';

/** Shrinking a failure takes a few hundred runs. */
const PATIENCE_MS = 120_000;

test.each([
  [1, 20],
  [21, 40],
  [41, 60],
])(
  'Agents that work together keep their promises for seeds %i to %i',
  async (first, last) => {
    for (let seed = first; seed <= last; seed++) expect((await trySeed('teams', seed)).report).toBeUndefined();
  },
  PATIENCE_MS,
);

test('A seed gives the same team run every time', async () => {
  for (const seed of [1, 2])
    expect(JSON.stringify(await simulate(generateTeam(seed)))).toBe(JSON.stringify(await simulate(generateTeam(seed))));
});
