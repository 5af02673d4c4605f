/** Team scripts that once broke a promise. */
import { ask, deploy, mention, reply, runTeam, skip, wait } from './kit.ts';
import { checkTeam } from './oracle/check.ts';
import { readRequest } from './steps.ts';

const WRITES = [3, 4, 5, 6, 7, 8, 9];
const crash = (write: number) => ({ do: 'crash', write, landed: true, times: 1, powerCut: false, forMs: 0 });
const failWrite = (write: number) => ({ do: 'fail-write', write, landed: false, times: 1 });
const requests = ({ log }) => log.filter(({ type, posted, text }) => type === 'publish' && posted && readRequest(text));

// bob skips the mention itself, so that its call is made by the fork that ada has asked.
const askedToDeploy = (...after) => [
  reply('ada', ask('bob'), skip),
  reply('bob', skip),
  reply('bob', deploy),
  ...after,
];

test.each([
  ['a crash', crash],
  ['a failed write', failWrite],
])('The request of an agent that another has asked outlives %s at any write', async (_, fault) => {
  for (const write of WRITES)
    expect(await checkTeam(await runTeam([...askedToDeploy(), fault(write), mention()]))).toEqual([]);
});

test('A request that could not be posted is posted when its server is back, and the model is told meanwhile', async () => {
  const run = await runTeam([
    { ...reply('ada', deploy), afterMs: 500 },
    reply('bob', skip),
    mention(),
    { do: 'disconnect', server: 'chat', forMs: 40_000 },
  ]);
  expect(await checkTeam(run)).toEqual([]);
  expect(requests(run)).toHaveLength(1);
  expect(run.log.some(({ text }) => /request for approval \w+ could not be posted/.test(text))).toBe(true);
});

test('A restart does not make a fork that waits for an approval report that it has no reply', async () => {
  const slowly = { ...reply('bob', skip), afterMs: 3000 };
  const run = await runTeam([...askedToDeploy(slowly, slowly), mention(), wait(1000), { do: 'stop', forMs: 0 }]);
  expect(await checkTeam(run)).toEqual([]);
  expect(requests(run)).toHaveLength(1);
});
