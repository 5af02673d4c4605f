import type { Observation } from './observations.ts';
import type { Script, Step } from './script.ts';

const ANSWERS = {
  confirm: 'confirms the next request',
  refuse: 'refuses the next request',
  defer: 'puts off the next publish',
  lose: 'takes the next request, and loses the answer',
  'hang-up': 'takes the next request, and hangs up',
  error: 'takes the next request, and answers with an error',
  'wrong-echo': 'names another thread in the next receipt',
  'no-echo': 'names no place in the next receipt',
  partial: 'posts only a part of the next publish',
  garbage: 'answers the next publish with garbage',
  'deny-yet-post': 'posts the next publish, and denies it',
};

const words = (...list) => list.filter(Boolean).join(' ');
const time = (lead: string, ms: number) => ms > 0 && `${lead} ${ms / 1000} s`;
const resend = ({ pick, batch, to, confirm }) =>
  words(`draft ${pick} from the newest`, batch && 'and the newest two', to && `to ${to}`, confirm && 'confirmed');

function tellPart(part): string {
  if (typeof part === 'string') return part;
  if (part.pause) return time('pause', part.pause);
  if (part.envelope) return words(`>>${part.envelope}`, part.again && '!', part.body);
  if (part.call === 'tune_out')
    return `tune_out(${part.place}, ${part.seconds ? `${part.seconds} s, every ${part.cadenceSeconds} s` : 'end'})`;
  if (part.call === 'script')
    return words(
      part.background && 'background',
      part.hidden && 'hidden',
      `script(${part.parts.map(tellPart).join('; ')})`,
    );
  return `${part.long ? 'long ' : part.odd ? 'odd ' : ''}${part.call}(${part.pick === undefined ? (part.place ?? part.peer ?? part.seconds ?? '') : resend(part)})`;
}

function tellStep(step: Step): string {
  const write = `${step.landed ? 'after' : 'before'} write ${step.write} from now lands`;
  const times = step.times > 1 && `(${step.times} times)`;
  switch (step.do) {
    case 'message':
      return words(
        step.count > 1 && `${step.count} ×`,
        step.long && 'long',
        step.revisable && 'revisable',
        step.kind,
        step.author && `by ${step.author}`,
        `in ${step.place}`,
        step.under !== undefined && `under post ${step.under} from the newest`,
      );
    case 'repeat':
      return `${step.server} repeats its last message`;
    case 'reply': {
      const parts = `[${step.parts.map(tellPart).join(', ')}]`;
      return words(
        `${step.agent} will ${step.first ? 'first ' : ''}reply ${parts}`,
        time('after', step.afterMs),
        step.ending !== 'stop' && `(${step.ending})`,
        times,
      );
    }
    case 'approve':
    case 'deny':
      return `${step.author ? `${step.author} in ${step.place}` : 'operator'}: ${step.do} request ${step.pick} from the newest`;
    case 'schedule':
      return `operator: schedule ${step.agent} in ${step.place} ${time('after', step.seconds * 1000) || 'by cron'}`;
    case 'unschedule':
      return `operator: cancel schedule ${step.pick} from the newest`;
    case 'undo':
    case 'checkout':
      return `operator: ${step.do} ${step.count} back, in history ${step.pick} from the newest`;
    case 'outage':
      return time(`the model of ${step.agent} is ${step.error} for`, step.forMs) || 'nothing';
    case 'answer':
      return words(
        step.server,
        ANSWERS[step.how],
        step.how === 'defer' && time('for', step.waitMs),
        time('after', step.afterMs),
      );
    case 'jam-door':
      return `${step.server} fails to open the next channel`;
    case 'dawdle':
      return time(`${step.server} answers the next ${step.method} after`, step.ms);
    case 'slow-write':
      return `write ${step.write} from now is slow`;
    case 'disconnect':
      return words(`${step.server} disconnects`, time('for', step.forMs));
    case 'declare':
      return `${step.channel} becomes ${step.as}`;
    case 'resend':
    case 'dismiss':
      return `operator: ${step.do} ${resend(step)}`;
    case 'allow':
    case 'disallow':
      return `operator: ${step.do} ${step.person}`;
    case 'stop':
      return words('stop, and start again', time('after', step.forMs));
    case 'crash':
      return words(step.powerCut ? 'power cut' : 'crash', write, time('for', step.forMs), times);
    case 'fail-write':
      return words(`the disk fails ${write}`, times);
    case 'wait':
      return time('wait', step.ms);
    default:
      return `operator: ${step.do} ${step.agent}`;
  }
}

const tellTeam = ({ peers, approvalMs, hasCron }) =>
  words(`(may ask ${peers};`, hasCron && 'has a cron;', `${time('approvals last', approvalMs)})`);

/** A script in words. The message of step 3 has the tag `(m3)`. */
export function tell({ setup, steps }: Script): string {
  const { agents, servers, diskTurns, unloadAfterMs } = setup;
  return [
    ...Object.entries(agents).map(([name, agent]) =>
      words(
        `${name} on ${agent.servers}:`,
        agent.shipped ? 'default settings' : agent.mode,
        ...agent.traits,
        agent.team && tellTeam(agent.team),
      ),
    ),
    ...Object.entries(servers).map(([id, traits]) => words(`server ${id}`, ...traits)),
    `a write takes ${diskTurns} loop turns; ${time('idle agents leave after', unloadAfterMs)}`,
    ...(setup.expires ? ['what is kept expires after an hour'] : []),
    ...steps.map((step, index) =>
      words(`${index + 1}.`, tellStep(step), step.rush !== undefined && `(go on after ${step.rush} loop turns)`),
    ),
  ].join('\n');
}

/** One line for debugging. */
export function tellObservation({ type, answers, ...rest }: Observation): string {
  const { step, text } = rest;
  if (step)
    return `step ${step.agent} ${step.seq} ${JSON.stringify(step.event)} → ${step.effects.map((effect) => effect.type)}`;
  return `${type} ${JSON.stringify(type === 'request' ? { agent: rest.agent, ends: text.slice(-300) } : rest)}`;
}
