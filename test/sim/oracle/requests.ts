import type { Observations } from '../observations.ts';
import { messageTags } from '../script.ts';
import type { Fail } from './check.ts';
import { familyOf, type Ledger } from './ledger.ts';

const REWRITES = ['compact', 'mask', 'rewind'];

/** Each request is valid, shows a message once, keeps a fork to its conversation, and extends the one before. */
export function checkRequests({ setup, log }: Observations, ledger: Ledger, fail: Fail): void {
  /** The last request of each agent that can be told by its messages. */
  const last = new Map();
  for (const { type, step, agent, system, text, summary, fault } of log) {
    if (step?.effects.some((effect) => REWRITES.includes(effect.type)))
      for (const [key, request] of last) if (request.agent === familyOf(step.agent)) last.delete(key);
    if (type !== 'request') continue;
    if (fault) fail(5, `a request of ${agent} is malformed: ${fault}`);
    if (summary) continue;

    const tags = messageTags(text);
    if (new Set(tags).size < tags.length) fail(5, `a request of ${agent} shows a message twice`);
    const forks = setup.agents[agent].traits.includes('forks');
    const messages = tags.map((tag) => ledger.messages.get(tag));
    const homes = new Set(messages.map(({ kind, tag, place }) => (kind === 'run' ? tag : forks ? place : null)));
    if (homes.size > 1) fail(5, `a request of ${agent} mixes the histories of ${[...homes].join(' and ')}`);
    if (homes.size !== 1) continue;

    const key = `${agent} ${[...homes]}`;
    const before = last.get(key);
    // Text that is added to the last message joins it after a blank line.
    const flat = text.replaceAll('\n\n', '\n');
    if (before && (system !== before.system || !flat.startsWith(before.flat)))
      fail(5, `a request of ${agent} does not extend the one before`);
    last.set(key, { agent, system, flat });
  }
}

/** Nothing is left over, nothing has gone wrong inside the host, and at rest no chart has work. */
export function checkRest({ log }: Observations, fail: Fail): void {
  const states = new Map();
  for (const { type, what, trace, step } of log) {
    if (type === 'leftover') fail(5, what);
    if (trace?.type === 'host:error') fail(5, `the host reports ${trace.reason}`);
    if (step) states.set(step.agent, step.states);
    if (type !== 'rest') continue;
    for (const [name, { agent, drafts, calls = [], ...busy }] of states) {
      if (calls.includes('running') || drafts?.includes('onItsWay'))
        fail(5, `at rest ${name} has a call or a draft under way`);
      // An agent that was paused or stopped with nothing to do is not loaded just to be told that this is over.
      const rests = agent === 'idle' || agent === 'stopped' || agent === 'paused';
      if (!rests || Object.keys(busy).length > 0) fail(5, `at rest ${name} is ${JSON.stringify({ agent, ...busy })}`);
    }
  }
}
