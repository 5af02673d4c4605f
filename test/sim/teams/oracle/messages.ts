import type { Fail } from '../../oracle/check.ts';
import { channelOf } from '../../script.ts';
import { familyOf, isPeerPlace, isSideAgent, placeAndAgent, tagsIn, type Item, type TeamRecord } from './record.ts';

const FAILURE = /\((It|The operator) /;

/** What agents have said to each other. `askerOf` gives, by fork or side agent, whom it answers and where. */
export interface Exchange {
  askerOf: Map<string, string>;
  replies: Item[];
}

export const isFrom = (fork: string, asker: string, reply: Item): boolean =>
  placeAndAgent(reply) === asker && reply.about.endsWith(isSideAgent(fork) ? 'no answer' : `agent ${familyOf(fork)}`);

/** Each question reaches one fork of its peer once, and all that the fork says goes back once. */
export function checkMessages(record: TeamRecord, fail: Fail): Exchange {
  const notes = record.notes.filter(({ id, agent }) => id.startsWith('n') && !isSideAgent(agent));
  const asked = new Set(record.callsOf('agent_ask').map(({ input }) => input.message));
  const exchange = {
    askerOf: checkQuestions(record, notes, fail),
    replies: notes.filter(({ text }) => !asked.has(text)),
  };
  checkNobodyWaits(
    record,
    notes.filter(({ text }) => asked.has(text)),
    exchange,
    fail,
  );
  for (const { agent, place, isNote } of record.items)
    if (isSideAgent(agent) && !isNote) exchange.askerOf.set(agent, `${familyOf(agent)} in ${channelOf(place)}`);
  checkReplies(record, exchange, fail);
  checkSilences(record, exchange, fail);
  return exchange;
}

function checkQuestions(record: TeamRecord, notes: Item[], fail: Fail): Exchange['askerOf'] {
  const askerOf = new Map<string, string>();
  const forkOf = new Map<string, string>();
  for (const call of record.callsOf('agent_ask')) {
    const { agent: peer, message } = call.input;
    const arrivals = notes.filter(({ text }) => text === message);
    if (arrivals.length !== Number(call.outcome === 'ok'))
      fail(11, `the question ${message}, whose call ended as ${call.outcome}, arrived ${arrivals.length} times`);
    for (const { agent, place } of arrivals) {
      const asker = placeAndAgent(call);
      const fork = forkOf.get(`${asker} ${peer}`) ?? agent;
      if (familyOf(agent) !== peer || !isPeerPlace(place) || fork !== agent || (askerOf.get(agent) ?? asker) !== asker)
        fail(11, `the question ${message} of ${asker} reached ${agent}, which is not its own fork of ${peer}`);
      askerOf.set(agent, asker);
      forkOf.set(`${asker} ${peer}`, agent);
    }
  }
  return askerOf;
}

function checkReplies({ moments, texts, run }: TeamRecord, { askerOf, replies }: Exchange, fail: Fail): void {
  const said = new Set<string>();
  for (const { step } of moments) {
    for (const { type, fate, segment } of step.effects) {
      if (type !== 'fate' || fate.kind !== 'post' || fate.place.serverId !== 'agent') continue;
      const [tag] = tagsIn(texts.get(segment));
      const to = replies.filter(({ text }) => text.includes(tag)).map(placeAndAgent);
      said.add(tag);
      if (to.length !== 1 || to[0] !== askerOf.get(step.agent))
        fail(11, `the reply ${tag} for ${askerOf.get(step.agent)} reached ${to.join(' and ') || 'nobody'}`);
    }
  }
  for (const tag of replies.flatMap(({ text }) => tagsIn(text)))
    if (!said.has(tag)) fail(11, `${tag} came as a reply, and was not said as one`);
  for (const { type, text } of run.log)
    if (type === 'publish' && said.has(text)) fail(11, `the reply ${text} was posted`);
}

/** The last nudge would make a silent fork speak, so only what came before the rest counts. */
function checkNobodyWaits({ rest }: TeamRecord, questions: Item[], { askerOf, replies }: Exchange, fail: Fail): void {
  for (const [fork, asker] of askerOf) {
    const own = questions.filter(({ agent }) => agent === fork);
    const heard = replies.filter((reply) => isFrom(fork, asker, reply) && reply.index < rest);
    for (const { text, shown, index: asked } of own)
      if (asked < rest && !heard.some(({ index }) => index > shown))
        fail(11, `${asker} heard nothing after its question ${text}`);
    if (heard.filter(({ text }) => FAILURE.test(text)).length > own.length)
      fail(11, `${asker} was told of more failures than it asked questions`);
  }
}

/** A fork that waits for a peer or an approver will be woken again, so its silence is not yet to be reported. */
function checkSilences({ moments }: TeamRecord, { askerOf, replies }: Exchange, fail: Fail): void {
  for (const [fork, asker] of askerOf) {
    const awaited = new Set<string>();
    const ends = moments.flatMap(({ step: { agent, event, effects }, shown, ended, index }) => {
      if (agent !== fork) return [];
      for (const { id, about = '' } of shown) {
        if (event.type === 'turn-start' && about.startsWith('from the agent')) awaited.clear();
        awaited.delete(/^the reply of the agent (\w+)/.exec(about)?.[1] ?? id);
      }
      for (const { tool, input, result } of ended.filter(({ outcome }) => outcome === 'ok')) {
        const what = tool === 'agent_ask' ? input.agent : /asked for as (\w+)/.exec(result)?.[1];
        if (what) awaited.add(what);
      }
      const kind = effects.find(({ type }) => type === 'turn-ended')?.ending.kind;
      return kind ? { index, isLast: awaited.size === 0 || (kind !== 'finished' && kind !== 'skipped') } : [];
    });
    const silences = replies.filter((reply) => isFrom(fork, asker, reply) && reply.text.includes('without a reply'));
    for (const [position, { index }] of silences.entries())
      if (ends.filter((end) => end.isLast && end.index < index).length <= position)
        fail(11, `${asker} was told that there is no reply, while ${fork} was waiting for news`);
  }
}
