import type { Change, Reloaded } from '../protocol/operator.ts';

const describeChange = ({ kind, name, action, keys }: Change) =>
  `  ${kind} ${name}: ${action}${keys.length > 0 ? ` (${keys.join(', ')})` : ''}`;

export const describeReload = ({ changes, needsRestart }: Reloaded): string =>
  [
    changes.length > 0 ? 'Reloaded:' : 'Reloaded. No agent or server has changed.',
    ...changes.map(describeChange),
    ...(needsRestart.length > 0 ? [`Not applied until a restart: ${needsRestart.join(', ')}.`] : []),
  ].join('\n');
