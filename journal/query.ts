/** The one syntax of a search, for the page, the library and `sayso why`. */
import { familyOf } from '../protocol/agent-id.ts';
import { inline } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import { fold, hasWord } from '../store/search/fold.ts';
import { isSaid, type Line } from '../store/search/line-reader.ts';
import { spanOf, TOKEN } from './query-syntax.ts';

/** Its texts are folded, and all must match. The time runs from `since` to just before `until`. */
export interface Query {
  terms: string[];
  from: string[];
  in: string[];
  agent: string[];
  since: number;
  until: number;
}

const BARE_FILTER = /^(from|in|agent|on|since|until):$/i;
const DAY_FORMS = 'today, yesterday, a day such as 2027-01-31, or a time such as 2027-01-31T09:30';
/** An inference's id is its turn's, and a number. */
const INFERENCE = /^([0-9a-f]{8}-[0-9a-z]{7,})\.\d+$/;

const tidy = (text: string) => fold(text).replace(/\s+/g, ' ');

export function parseQuery(text: string, now: number): Query {
  if (typeof text !== 'string' || text.trim() === '')
    throw new Refused('Give something to search for: words, an id, from:PERSON, in:CHANNEL or on:DAY.');
  const query: Query = { terms: [], from: [], in: [], agent: [], since: -Infinity, until: Infinity };
  for (const [token, name, quoted, bare] of text.matchAll(TOKEN)) {
    const [filter, written] = [name?.toLowerCase(), quoted ?? bare!];
    const value = tidy(written).trim();
    if (value === '' || BARE_FILTER.test(token))
      throw new Refused(`${inline(token)} has nothing to search for. Write a filter with no space, as in from:dana.`);
    if (filter === undefined) query.terms.push(value.replace(INFERENCE, '$1'));
    else if (filter === 'from' || filter === 'in' || filter === 'agent')
      query[filter].push(value.replace(/^[#@](?=.)/, ''));
    else {
      const span = spanOf(written, now);
      if (!span) throw new Refused(`${filter}: takes ${DAY_FORMS}, and not "${inline(written)}".`);
      const [start, end] = span;
      if (filter !== 'until') query.since = Math.max(query.since, start);
      if (filter !== 'since') query.until = Math.min(query.until, end);
    }
  }
  return query;
}

/** A schedule's notes have the id `ID@TIME`. */
const isId = (id: string, term: string) => id === term || id.startsWith(`${term}@`);

const isAgent = (agent: string, name: string) => fold(agent) === name || fold(familyOf(agent)) === name;

function isFrom({ kind, agent, author = '', facts }: Line, name: string): boolean {
  if (kind !== 'message') return isAgent(agent, name);
  const person = fold(facts!.person ?? '');
  const id = person.slice(person.indexOf('/') + 1);
  // A Matrix id is `@name:server`.
  return [person, id, id.replace(/^@/, ''), /^@([^:]+)/.exec(id)?.[1]].includes(name) || hasWord(tidy(author), name);
}

const idsOf = (place: Line['conversation']): string[] =>
  place ? [place.channelId, `${place.serverId}/${place.channelId}`, place.threadId ?? ''] : [];

function isIn({ conversation }: Line, name: string): boolean {
  if (!conversation) return false;
  const ids = idsOf(conversation).map((id) => fold(id).replace(/^[#@]/, ''));
  return ids.includes(name) || hasWord(tidy(conversation.label), name);
}

export function matches(query: Query, line: Line): boolean {
  if (line.at < query.since || line.at >= query.until) return false;
  const isNamed = (term: string) => line.ids.some((id) => id && isId(fold(id), term));
  if (!isSaid(line) && !query.terms.some(isNamed)) return false;
  const text = query.terms.length > 0 ? tidy(line.text ?? '') : '';
  const isOfId = (term: string) =>
    [line.agent, line.facts?.person, ...idsOf(line.conversation)].some((id) => id && fold(id) === term);
  return (
    query.terms.every((term) => hasWord(text, term) || isNamed(term) || isOfId(term)) &&
    query.from.every((name) => isFrom(line, name)) &&
    query.in.every((name) => isIn(line, name)) &&
    query.agent.every((name) => isAgent(line.agent, name))
  );
}

/** False only if no line of a block with these words matches. */
export function mayMatch(query: Query, block: { oldest: number; newest: number; words: string; ids: string }): boolean {
  if (block.newest < query.since || block.oldest >= query.until) return false;
  const hasWords = (text: string) => text.split(' ').every((part) => hasWord(block.words, part));
  const hasId = (id: string) => block.ids.includes(` ${id} `);
  return (
    query.terms.every((term) => hasWords(term) || hasId(term) || block.ids.includes(` ${term}@`)) &&
    query.from.every((name) => hasWords(name) || hasWord(block.ids, name)) &&
    query.in.every((name) => hasWords(name) || ['', '#', '@'].some((sign) => hasId(sign + name))) &&
    query.agent.every(hasId)
  );
}
