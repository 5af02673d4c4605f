import type { Observations } from '../../observations.ts';
import { join, type Place } from '../../script.ts';

export const tagsIn = (text = ''): string[] => text.match(/\([wm]\d+\)/g) ?? [];

/** `index` is a position in the run's log. */
export interface Item {
  agent: string;
  id: string;
  place: Place;
  /** A note's header. */
  about?: string;
  text: string;
  isNote: boolean;
  isAddressed: boolean;
  /** A resident has it from a conversation that is another agent's fork's. */
  isOverheard: boolean;
  wakes: boolean;
  at: number;
  index: number;
  /** Where it was shown to the model, or only counted. */
  shown?: number;
  isCounted?: boolean;
}

export interface CallMade {
  agent: string;
  tool: string;
  input: Record<string, unknown>;
  /** Where its later outcome belongs. Undefined if its turn was held. */
  place: Place | undefined;
  outcome?: string;
  result?: string;
  /** When and where it ended. */
  at?: number;
  index?: number;
}

/** A step of the journal, with the items that it took in and showed, and the calls that it ended. */
export interface Moment {
  step: Observations['log'][number]['step'];
  index: number;
  admitted: Item[];
  shown: Item[];
  ended: CallMade[];
}

const BACKGROUND = 'local/background';

/** The journal of a team run, read into items and calls. */
export class TeamRecord {
  readonly moments: Moment[] = [];
  readonly items: Item[] = [];
  readonly calls: CallMade[] = [];
  /** The position at which the host has come to rest. */
  readonly rest: number;
  /** By segment. */
  readonly texts = new Map<string, string>();
  readonly #agents = new Map();

  constructor(readonly run: Observations) {
    this.rest = run.log.findIndex(({ type }) => type === 'rest');
    for (const [index, { step }] of run.log.entries()) if (step) this.#read(step, index);
  }

  get notes(): Item[] {
    return this.items.filter(({ isNote }) => isNote);
  }

  callsOf(name: string): CallMade[] {
    return this.calls.filter(({ tool }) => tool === name);
  }

  isAcknowledged(tag: string): boolean {
    return this.run.log.some((entry) => entry.type === 'acknowledged' && entry.tag === tag);
  }

  /** Whether two steps may be of one commit, in which case their order says little. */
  areTogether(a: number, b: number): boolean {
    return this.run.log.slice(Math.min(a, b), Math.max(a, b)).every(({ type }) => type === 'step');
  }

  /** Whether the host was down, or could not write, at any time between these two. */
  wasDown(from: number, to: number): boolean {
    let isDown = false;
    for (const { at, type, by, trace } of this.run.log) {
      if (at > to || (isDown && at >= from)) break;
      if (type === 'upset' && by !== 'disconnect') isDown = true;
      if (type === 'start' || trace?.type === 'store:recovered') isDown = false;
    }
    return isDown;
  }

  /** That time, or if the host was not running then, the time of its next start. */
  upAgainAt(time: number): number {
    const isTurn = ({ type, by }) => type === 'start' || by === 'crash' || by === 'stop';
    const { log } = this.run;
    const wasUp = log.findLast((entry) => entry.at < time && isTurn(entry))?.type === 'start';
    return wasUp ? time : log.find(({ type, at }) => type === 'start' && at >= time).at;
  }

  /** Whether the server was without a connection at any point between these two positions. */
  wasAway(from: number, to: number): boolean {
    const { log } = this.run;
    const back = log.slice(0, from).findLastIndex(({ trace }) => trace?.type === 'mcpl:server-connected');
    return log.slice(back, to).some(({ type }) => type === 'upset');
  }

  #read(step, index: number): void {
    const { agent, event, effects, words = {}, at } = step;
    if (!this.#agents.has(agent)) this.#agents.set(agent, { unread: new Map(), open: new Map(), candidates: [] });
    const own = this.#agents.get(agent);
    const moment = { step, index, admitted: [], shown: [], ended: [] };
    this.moments.push(moment);
    for (const [key, text] of Object.entries(words)) this.texts.set(key, text);

    for (const [position, { item, messageId: id, conversation, note, addressed, gate, revision }] of (
      event.items ?? []
    ).entries()) {
      // One that a request had no room for is gated again.
      if (revision) continue;
      const wakes = effects.find(({ type }) => type === 'gated').decisions[position] === 'wake';
      const [, about, text] = /^(?:(.*?): )?(.*)$/s.exec(words[`item:${item}`]);
      const kind = { isNote: Boolean(note), isAddressed: addressed, isOverheard: gate.rule === 'fork-home', wakes };
      own.unread.set(item, { agent, id, place: join(conversation), about, text, ...kind, at, index });
      moment.admitted.push(own.unread.get(item));
    }
    this.items.push(...moment.admitted);

    const made = event.call ? [event.call] : (event.parts ?? []).flatMap(({ call }) => call ?? []);
    for (const { callId, tool } of made) {
      const input = JSON.parse(words[`call:${callId}`]);
      own.open.set(`${event.roundId} ${callId}`, { agent, tool, input, place: this.#placeOf(step, own) });
      this.calls.push(own.open.get(`${event.roundId} ${callId}`));
    }

    for (const { type, route, items, roundId, callId, outcome } of effects) {
      if (type === 'route') own.candidates = route.candidates;
      if (type === 'show' && items) {
        for (const [number, item] of own.unread) {
          if (number > event.through || event.left?.includes(number)) continue;
          own.unread.delete(number);
          moment.shown.push(Object.assign(item, { shown: index, isCounted: event.only?.includes(number) === false }));
        }
      }
      const call = type === 'call-ended' && own.open.get(`${roundId} ${callId}`);
      if (!call) continue;
      own.open.delete(`${roundId} ${callId}`);
      moment.ended.push(Object.assign(call, { outcome, result: words[`result:${callId}`], at, index }));
    }
  }

  #placeOf({ agent, event }, { candidates }): Place | undefined {
    if (agent.includes('/')) return agent.replace(/^\w+\//, '').replace('~surface', '');
    if (event.roundId === null || candidates.length === 0) return BACKGROUND;
    return candidates.length === 1 ? join(candidates[0].conversation) : undefined;
  }
}

export const familyOf = (agent: string): string => agent.split('/')[0];
export const isPeerPlace = (place: Place): boolean => place.startsWith('agent/');
export const isSideAgent = (agent: string): boolean => agent.includes('/_tune-out');
export const placeAndAgent = ({ agent, place }: CallMade | Item): string => `${agent} in ${place}`;
