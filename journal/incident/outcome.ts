import { UNSENT } from '../../machines/live-drafts.ts';
import { callsOf } from '../../machines/turn/calls.ts';
import type { Call, Job } from '../../protocol/events.ts';
import { placeName, type Played } from '../../protocol/incident.ts';
import type { Step } from '../../protocol/journal.ts';
import { BUILT_IN_NAMES } from '../../protocol/tool-names.ts';

export const nameOfCall = ({ serverId, tool }: Call): string =>
  serverId === undefined ? tool : `${serverId}--${tool}`;

/** The journal does not have the wording of the host's own lines. */
export const HOST_LINES = {
  delayed: '(apology: delayed)',
  failed: '(apology: failed)',
  approval: '(approval request)',
};

const hostLineOf = ({ source, line }: Job) => (source === 'approval' ? HOST_LINES.approval : line && HOST_LINES[line]);

/** Reads both the recorded steps and the played ones, so that the two can be compared. */
export function outcomeOf(steps: readonly Step[]): Played {
  const outcome: Played = { posted: [], called: [] };
  const texts = new Map<string, string>();
  const tools = new Map<string, string>();
  for (const { agent, event, effects, words = {} } of steps) {
    for (const [id, text] of Object.entries(words)) texts.set(id, text);
    for (const call of callsOf(event)) tools.set(`${agent} ${call.callId}`, nameOfCall(call));
    if (event.type === 'approval-requested') tools.set(event.approval, event.tool);
    const ran = (tool: string | undefined) => tool && !BUILT_IN_NAMES.includes(tool) && outcome.called.push(tool);
    for (const effect of effects) {
      if (effect.type === 'run-tool' && !effect.refusal) ran(tools.get(`${agent} ${effect.callId}`));
      if (effect.type === 'approval' && effect.state === 'running') ran(tools.get(effect.approval));
      if (effect.type === 'expand') {
        const parts = (texts.get(effect.segment) ?? '').split(UNSENT);
        texts.set(effect.segment, parts.join(texts.get(effect.draftId) ?? UNSENT));
      }
      // What a program posts is not the agent's doing, and is not played.
      if (effect.type === 'settled' && effect.outcome === 'delivered' && effect.job.source !== 'program') {
        const { job } = effect;
        outcome.posted.push({ to: placeName(job.place), text: hostLineOf(job) ?? texts.get(job.segment) ?? '' });
      }
    }
  }
  return outcome;
}
