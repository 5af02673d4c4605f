import type { Observations } from '../observations.ts';
import { messageTags, wordTags } from '../script.ts';
import type { Fail } from './check.ts';
import { familyOf, type Ledger } from './ledger.ts';
import { LEAD_UP } from './threads.ts';

const REWRITES = ['compact', 'mask', 'undo-remedies', 'rewind'];
/** A message from before a fork's own history, with its quoted lines. */
const EARLIER = /^\[earlier\] .*(?:\n>.*)*/gm;

const tagsIn = (text: string) => [...messageTags(text), ...wordTags(text)];

/** Each request is valid, shows a message once, keeps to one history, and extends the one before. */
export function checkRequests({ log }: Observations, ledger: Ledger, fail: Fail): void {
  /** The last request of each history that can be told by its tags. */
  const last = new Map();
  for (const { type, step, agent, system, tools, text, summary, continues, fault } of log) {
    if (step?.effects.some((effect) => REWRITES.includes(effect.type)))
      for (const [key, request] of last) if (request.agent === familyOf(step.agent)) last.delete(key);
    if (type !== 'request') continue;
    if (fault) fail(5, `a request of ${agent} is malformed: ${fault}`);

    const own = tagsIn(`${system}\n${text.replace(EARLIER, '')}`);
    const histories = [...new Set(own.flatMap((tag) => ledger.historyOf(tag, agent) ?? []))];
    if (histories.length > 1) fail(7, `a request of ${agent} mixes the histories of ${histories.join(' and ')}`);
    checkBackground(text.match(EARLIER) ?? [], histories[0], ledger, fail);
    if (summary) continue;

    const tags = messageTags(text);
    if (new Set(tags).size < tags.length) fail(5, `a request of ${agent} shows a message twice`);
    if (histories.length !== 1) continue;

    const before = last.get(histories[0]);
    // Text that is added to the last message joins it after a blank line.
    // The filler that one history has shown a model to need goes into all of them.
    const flat = text.replaceAll('\n\n', '\n').replaceAll('\n…\n', '\n');
    if (before && (system !== before.system || !flat.startsWith(before.flat)))
      fail(5, `a request of ${agent} does not extend the one before`);
    if (before && String(tools) !== String(before.tools))
      fail(5, `a request of ${agent} offers other tools than the one before`);
    // The history keeps the joined reply, and not the request for its rest.
    if (!continues) last.set(histories[0], { agent, system, tools, flat });
  }
}

/** A fork whose only message was retracted has no tag of its own, so any thread may be its home. */
function checkBackground(earlier: string[], history: string | undefined, ledger: Ledger, fail: Fail): void {
  if (earlier.length === 0) return;
  const tags = tagsIn(earlier.join('\n'));
  const places = Array.from(ledger.messages.values(), ({ place }) => place ?? '');
  const homes = [...new Set(places)].filter((place) => place.includes('~') && (history?.endsWith(`/${place}`) ?? true));
  const covers = (thread: string) => tags.every((tag) => ledger.threads.background(thread).includes(tag));
  if (earlier.length > LEAD_UP + 1 || !homes.some(covers))
    fail(7, `${history ?? 'a fork'} was shown ${tags.join(', ')}, which is not what its thread hangs from`);
}

/** Nothing is left over, nothing has gone wrong inside the host, and at rest no chart has work. */
export function checkRest({ log }: Observations, fail: Fail): void {
  const states = new Map();
  for (const { type, what, trace, step } of log) {
    if (type === 'leftover') fail(5, what);
    if (trace?.type === 'host:error') fail(5, `the host reports ${trace.reason}`);
    if (step) states.set(step.agent, step.states);
    if (type !== 'rest') continue;
    for (const [name, { agent, drafts, questions, calls = [], ...busy }] of states) {
      if (calls.includes('running') || drafts?.includes('onItsWay'))
        fail(5, `at rest ${name} has a call or a draft under way`);
      // An agent that was paused or stopped with nothing to do is not loaded just to be told that this is over.
      const rests = agent === 'idle' || agent === 'stopped' || agent === 'paused';
      if (!rests || Object.keys(busy).length > 0) fail(5, `at rest ${name} is ${JSON.stringify({ agent, ...busy })}`);
    }
  }
}
