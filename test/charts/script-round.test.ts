import { createActor } from 'xstate';
import { scriptRoundChart } from '../../machines/script-round.ts';

function waitingFor(...scripts) {
  const round = createActor(scriptRoundChart, { input: { roundId: 7, scripts } });
  const signals = [];
  round.on('outbox', ({ out }) => signals.push(...out.map(({ signal }) => signal)));
  round.start();
  return {
    settle: (roundId, callId) => round.send({ type: 'script-settled', roundId, callId }),
    abandon: () => round.send({ type: 'abandon' }),
    now: () => [round.getSnapshot().value, ...signals],
  };
}

test('a script of an earlier round with the same call id does not settle the round', () => {
  const round = waitingFor(0);
  round.settle(3, 0);
  expect(round.now()).toEqual(['awaitingScripts']);
  round.settle(7, 0);
  expect(round.now()).toEqual(['routed', 'release-round']);
});

test('nor does it count as one of several', () => {
  const round = waitingFor(0, 1);
  round.settle(3, 0);
  round.settle(7, 1);
  expect(round.now()).toEqual(['awaitingScripts']);
});

test('each of its own scripts counts once, in any order, and no other call does', () => {
  const round = waitingFor(0, 2);
  for (const callId of [2, 2, 1]) round.settle(7, callId);
  expect(round.now()).toEqual(['awaitingScripts']);
  round.settle(7, 0);
  expect(round.now()).toEqual(['routed', 'release-round']);
});

test('an abandoned round is withheld, and releases nothing', () => {
  const round = waitingFor(0);
  round.abandon();
  expect(round.now()).toEqual(['withheld']);
});
