import { CHART_VERSION } from '../../machines/charts.ts';
import { inline } from '../../protocol/conversation.ts';
import type { Effect } from '../../protocol/effects.ts';
import { describeEffect } from './describe-effect.ts';
import { describeEvent } from './describe-event.ts';
import type { Divergence } from './replayer.ts';

const WIDEST_COLUMN = 50;

/** Each leaf of a JSON value by its path, such as `fate.place.channelId`. */
function leaves(value: unknown, path = ''): [string, string][] {
  if (value === undefined) return [];
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (entries.length === 0) return [[path, inline(JSON.stringify(value), 200)]];
  return entries.flatMap(([key, entry]) => leaves(entry, path ? `${path}.${inline(key)}` : inline(key)));
}

/** A table of two values, field by field, with `≠` on the rows that differ. */
function sideBySide(recorded: unknown, replayed: unknown): string[] {
  const [left, right] = [new Map(leaves(recorded)), new Map(leaves(replayed))];
  const paths = [...new Set([...left.keys(), ...right.keys()])];
  const width = (texts: string[]) => Math.min(Math.max(...texts.map(({ length }) => length)), WIDEST_COLUMN);
  const [pathWidth, leftWidth] = [width(['', ...paths]), width(['recorded', ...left.values()])];
  const row = (mark: string, path: string, was = '-', now = '-') =>
    `  ${mark} ${path.padEnd(pathWidth)}  ${was.padEnd(leftWidth)}  ${now}`;
  return [
    row(' ', '', 'recorded', 'replayed'),
    ...paths.map((path) => row(left.get(path) === right.get(path) ? ' ' : '≠', path, left.get(path), right.get(path))),
  ];
}

/** A log's effects are not validated, and one from other charts may have a shape that today's never take. */
function inWords(effect: Effect | undefined): string {
  const unknown = "an effect that today's charts do not know";
  try {
    return effect ? (describeEffect(effect) ?? unknown) : 'nothing more';
  } catch {
    return unknown;
  }
}

function difference(divergence: Divergence): string[] {
  if (divergence.kind === 'fault') return [`The charts threw: ${inline(divergence.fault, 300)}`];
  const table = ['', ...sideBySide(divergence.recorded, divergence.replayed)];
  if (divergence.kind === 'states') return ['The effects agree, but the states differ.', ...table];
  return [
    `Effect ${divergence.index + 1} differs.`,
    `  recorded: ${inWords(divergence.recorded)}`,
    `  replayed: ${inWords(divergence.replayed)}`,
    ...table,
  ];
}

export const describeVersions = (recorded: number): string =>
  `Version ${recorded} of the charts recorded it, and this is version ${CHART_VERSION}.`;

/** `where` is the place in a file, if there is one. */
export function describeDivergence(divergence: Divergence, where?: string): string {
  const { step, chartVersion } = divergence;
  return [
    `Replay diverged at step ${step.seq} of ${inline(step.agent)}${where ? ` (${where})` : ''}.`,
    ...(chartVersion === CHART_VERSION ? [] : [describeVersions(chartVersion)]),
    `Event ${step.event.type}: ${describeEvent(step)}.`,
    ...difference(divergence),
  ].join('\n');
}
