import { z } from 'zod';
import { replay, type ReplayOptions } from '../journal/replay.ts';
import type { Log } from '../journal/source.ts';
import { Branch, type ChangedFate } from '../journal/story/branch.ts';
import { startsTurn } from '../journal/story/turn-reader.ts';
import { ConfigError } from '../protocol/errors.ts';
import { chartSettings } from '../protocol/snapshot.ts';

/** The other settings decide which requests are made, and a log cannot say how the model would have answered those. */
const changeable = z
  .strictObject(chartSettings.shape)
  .pick({ proseRouting: true, sameRoundThinkTextPolicy: true, fallback: true, toolWrapperProseGuard: true })
  .partial();

export type WhatIfSettings = z.infer<typeof changeable>;

export interface ChangedTurn {
  agent: string;
  turnId: string;
  /** The step that started it. */
  seq: number;
  changes: ChangedFate[];
}

/**
 * The turns of a log in which some segment would have met another fate under `settings`. Each turn branches from the
 * recorded past, so a change in one does not carry into the next.
 */
export async function whatIf(log: Log, settings: WhatIfSettings, options?: ReplayOptions): Promise<ChangedTurn[]> {
  const { data, error } = changeable.safeParse(settings);
  if (error) {
    const known = Object.keys(changeable.shape).join(', ');
    throw new ConfigError(`${z.prettifyError(error)}\nwhatIf can change: ${known}.`);
  }
  const changed = Object.fromEntries(Object.entries(data).filter(([, value]) => value !== undefined));
  const turns: ChangedTurn[] = [];
  let open: (Omit<ChangedTurn, 'changes'> & { branch: Branch }) | undefined;

  function close(): void {
    if (!open) return;
    const { branch, ...turn } = open;
    const changes = branch.changes();
    if (changes.length > 0) turns.push({ ...turn, changes });
    open = undefined;
  }

  await replay(log, options, (step, charts) => {
    const { agent, seq, event } = step;
    if (agent !== open?.agent || !charts.turn) close();
    if (event.type === 'turn-start' && startsTurn(step)) {
      open = { agent, turnId: event.turnId, seq, branch: new Branch(charts, changed) };
    }
    open?.branch.follow(step);
  });
  close();
  return turns;
}
