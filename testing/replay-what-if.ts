import { z } from 'zod';
import { replay, type ReplayOptions } from '../journal/replay.ts';
import type { Log } from '../journal/source.ts';
import { Branch, type ChangedFate } from '../journal/story/branch.ts';
import { startsTurn } from '../journal/story/turn-reader.ts';
import { gate } from '../machines/rules/gate.ts';
import { agentConfig } from '../protocol/config.ts';
import { ConfigError, Refused } from '../protocol/errors.ts';
import type { GateVerdict } from '../protocol/events.ts';
import { chartSettings } from '../protocol/snapshot.ts';
import { changedCompany, type ChangedCompany } from './what-if-forks.ts';

/** The other settings decide which requests are made, and a log cannot say how the model would have answered those. */
const changeable = z
  .strictObject(chartSettings.shape)
  .pick({ proseRouting: true, sameRoundThinkTextPolicy: true, fallback: true, toolWrapperProseGuard: true })
  .partial();

export type WhatIfSettings = z.infer<typeof changeable>;

export type WhatIfRules = Required<Pick<z.input<typeof agentConfig>, 'wake'>>;

export interface ChangedTurn {
  agent: string;
  turnId: string;
  /** The step that started it. */
  seq: number;
  changes: ChangedFate[];
}

/**
 * The turns of a log in which some segment would have met another fate under `settings`. Each turn branches from the
 * recorded past, so a change in one does not carry into the next. Envelopes and scripts stay as the recorded settings
 * read them, and a post that was never made is taken as delivered.
 */
export function whatIf(log: Log, settings: WhatIfSettings, options?: ReplayOptions): Promise<ChangedTurn[]>;
/** The messages of a log for which these wake rules would have decided otherwise. */
export function whatIf(log: Log, settings: WhatIfRules, options?: ReplayOptions): Promise<ChangedWake[]>;
/** The turns of a log that would have had other conversations to answer, with forks or without. */
export function whatIf(log: Log, settings: { forks: boolean }, options?: ReplayOptions): Promise<ChangedCompany[]>;
export async function whatIf(
  log: Log,
  settings: WhatIfSettings | WhatIfRules | { forks: boolean },
  options?: ReplayOptions,
) {
  const isAlone = Object.keys(settings).length === 1;
  if (isAlone && 'wake' in settings) return changedWakes(log, settings.wake, options);
  if (!isAlone || !('forks' in settings)) return changedTurns(log, settings, options);
  if (typeof settings.forks !== 'boolean') throw new ConfigError('forks: expected true or false');
  return changedCompany(log, settings.forks, options);
}

async function changedTurns(log: Log, settings: unknown, options?: ReplayOptions): Promise<ChangedTurn[]> {
  const { data, error } = changeable.safeParse(settings);
  if (error) {
    const known = Object.keys(changeable.shape).join(', ');
    throw new ConfigError(`${z.prettifyError(error)}\nwhatIf can change: ${known}; or wake or forks, alone.`);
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

export interface ChangedWake {
  agent: string;
  /** The step that admitted it. */
  seq: number;
  messageId: string | null;
  recorded: GateVerdict['behavior'];
  instead: GateVerdict['behavior'];
}

async function changedWakes(log: Log, wake: unknown, options?: ReplayOptions): Promise<ChangedWake[]> {
  const { data: rules, error } = agentConfig.shape.wake.safeParse(wake);
  if (error) throw new ConfigError(`wake: ${z.prettifyError(error)}`);
  const changed: ChangedWake[] = [];
  // Thrown afterwards, since replay would report it as a divergence.
  let refusal: string | undefined;
  await replay(log, options, ({ agent, seq, event, words }) => {
    for (const facts of event.type === 'admitted' ? event.items : []) {
      const { messageId, tags, serverId = null, gate: verdict } = facts;
      if (!tags && !facts.revision) refusal ??= `Step ${seq} of ${agent} is from a release that kept no tags.`;
      if (!tags || verdict.rule === 'fork-home' || verdict.rule === 'brake' || verdict.rule === 'tuned-out') continue;
      if (!words) refusal ??= 'The log is redacted, and wake rules cannot match its pseudonyms.';
      const instead = gate(rules, { ...facts, serverId, tags }).behavior;
      if (instead !== verdict.behavior) changed.push({ agent, seq, messageId, recorded: verdict.behavior, instead });
    }
  });
  if (refusal) throw new Refused(refusal);
  return changed;
}
