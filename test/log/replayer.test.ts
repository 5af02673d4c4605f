import { CHART_VERSION, NEW_CHARTS } from '../../machines/charts.ts';
import { Replayer } from '../../journal/story/replayer.ts';
import { SETTINGS } from '../charts/drive.ts';

const checkpoint = { chartVersion: CHART_VERSION, settings: SETTINGS, snapshot: NEW_CHARTS };
const step = (type, agent, changes = {}) => ({
  at: 0,
  event: { type },
  effects: [],
  states: { agent },
  checkpoint: { ...checkpoint, ...changes },
});

/** Replays `first`, and then a step whose checkpoint says that the agent is new. */
function after(first, type, changes?) {
  const replayer = new Replayer();
  expect(replayer.replay(first)).toBeUndefined();
  return replayer.replay(step(type, 'idle', changes));
}

test('a checkpoint cannot hide a drift in charts that ran on', () => {
  expect(after(step('pause', 'paused'), 'deadline')).toMatchObject({ kind: 'states', replayed: { agent: 'paused' } });
});

test('a checkpoint is taken at its word after a restart, a stop, an upgrade or a change of settings', () => {
  const paused = step('pause', 'paused');
  expect(after(paused, 'restored')).toBeUndefined();
  expect(after(step('stop', 'stopped'), 'deadline')).toBeUndefined();
  expect(after(step('pause', 'paused', { chartVersion: CHART_VERSION - 1 }), 'deadline')).toBeUndefined();
  expect(after(paused, 'deadline', { settings: { ...SETTINGS, autoRewind: true } })).toBeUndefined();
});

test('an event that the charts throw on is a divergence, not a crash', () => {
  expect(new Replayer().replay(step('admitted', 'idle'))).toMatchObject({ kind: 'fault', chartVersion: CHART_VERSION });
});
