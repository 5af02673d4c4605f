import type { Fail } from '../../oracle/check.ts';
import type { Place } from '../../script.ts';
import { isFrom, type Exchange } from './messages.ts';
import { tagsIn, type TeamRecord } from './record.ts';

const MAX_HOPS = 16;

export interface Chain {
  hops: number;
  /** Where the first question was asked. */
  origin: Place;
}

/**
 * A turn is in the longest chain among the notes that woke it, and in none if only something else did. No chain has
 * more than 16 questions, and none is ended before that. Gives, by approval, the chain in which it was asked for.
 */
export function checkChains({ moments, texts }: TeamRecord, { askerOf, replies }: Exchange, fail: Fail) {
  const current = new Map<string, Chain | undefined>();
  /** By a question's text, or by the id of an approval or of a reply. */
  const carried = new Map<string, Chain | undefined>();
  /** The turns that forks have ended, each with what it said. */
  const ends = [];
  const said = new Map<string, string[]>();
  for (const { step, admitted, shown, ended } of moments) {
    const { agent, event, effects } = step;
    for (const reply of admitted.filter((item) => replies.includes(item))) {
      const [tag] = tagsIn(reply.text);
      const end = ends.findLast(({ fork, tags }) => isFrom(fork, askerOf.get(fork), reply) && tags[0] === tag);
      carried.set(reply.id, end?.chain);
    }

    const waking = shown.filter(({ wakes }) => wakes);
    const { causes } = effects.find(({ type }) => type === 'turn-started') ?? {};
    const isNudged = !askerOf.has(agent) && causes?.every((cause) => cause === 'nudge');
    const kept = causes && (waking.length > 0 || isNudged) ? [] : [current.get(agent)];
    const chains = [...kept, ...waking.map(({ id, text }) => carried.get(id) ?? carried.get(text))].filter(Boolean);
    current.set(agent, chains.sort((a, b) => b.hops - a.hops)[0]);

    for (const { input, place, outcome, result } of ended.filter(({ tool }) => tool === 'agent_ask')) {
      const chain = current.get(agent) ?? { hops: 0, origin: place };
      if (/which is the limit/.test(result) && chain.hops < MAX_HOPS)
        fail(11, `the question ${input.message} was refused after only ${chain.hops} hops`);
      if (outcome !== 'ok') continue;
      if (++chain.hops > MAX_HOPS) fail(11, `the question ${input.message} is hop ${chain.hops} of its chain`);
      current.set(agent, chain);
      carried.set(input.message, chain);
    }
    if (event.type === 'approval-requested') carried.set(event.approval, current.get(agent));

    for (const { type, fate, segment } of askerOf.has(agent) ? effects : []) {
      const tags = said.get(agent) ?? [];
      if (type === 'fate' && fate.kind === 'post') said.set(agent, [...tags, ...tagsIn(texts.get(segment))]);
      if (type !== 'turn-ended') continue;
      ends.push({ fork: agent, tags, chain: current.get(agent) });
      said.delete(agent);
    }
  }
  return carried;
}
