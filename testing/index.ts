/** `sayso/testing`: a host, a model, a room and a clock for tests, and replay. It works under any test runner. */
export { createTestHost, type TestHost, type TestHostOptions, type TestSettings } from './test-host.ts';
export * from './scripted-model.ts';
export * from './room.ts';
export { VirtualClock } from './virtual-clock.ts';
export { playIncident } from './play-incident.ts';
export type { Incident, Played } from '../protocol/incident.ts';

export { assertReplays, replayLogs, type ReplayResult } from './replay.ts';
export { whatIf, type ChangedTurn, type ChangedWake, type WhatIfRules, type WhatIfSettings } from './replay-what-if.ts';
export type { ChangedCompany } from './what-if-forks.ts';
export { LogError } from '../journal/lines.ts';
export { DivergenceError, type Replayed, type ReplayOptions } from '../journal/replay.ts';
export type { Log } from '../journal/source.ts';
export type { ChangedFate } from '../journal/story/branch.ts';
export type { Divergence } from '../journal/story/replayer.ts';
