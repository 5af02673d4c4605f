import { conversationKey, type Conversation } from '../../protocol/conversation.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { ItemFacts, Job } from '../../protocol/events.ts';
import { EXCERPT_CHARS, type Step } from '../../protocol/journal.ts';
import { OPERATOR, hasId } from '../../protocol/person.ts';
import { ANY_APPROVAL } from '../../protocol/search.ts';
import type { Rows } from '../table.ts';
import { items } from '../tables/items.ts';

/** Something in a step that a search can find. A `receipt` gives the id that a server has for the post `id`. */
export interface Line {
  kind: 'message' | 'post' | 'receipt' | 'turn' | 'approval';
  agent: string;
  seq: number;
  /** The step from which a `LineReader` must read to give this line. */
  lead: number;
  at: number;
  id: string | null;
  /** The ids that find it. */
  ids: (string | null | undefined)[];
  conversation: Conversation | null;
  author?: string;
  text?: string;
  facts?: ItemFacts;
  /** The step has only the start of its text. */
  isCut?: boolean;
}

/** The chat of all that agents have asked each other. No conversation has this key. */
export const LINKS = 'links';

export const isSaid = ({ kind }: Line): boolean => kind === 'message' || kind === 'post';

export const chatsOf = (line: Line): string[] =>
  isSaid(line) && line.conversation ? [conversationKey(line.conversation), ...(line.facts?.asked ? [LINKS] : [])] : [];

/** A message with all of its text, which only its item has. */
export function inFull(store: Pick<Rows, 'get'>, line: Line): Line {
  const item = line.isCut ? store.get(items.key(line.agent, line.facts!.item)) : undefined;
  if (!item) return line;
  return {
    ...line,
    text: item.content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join(' '),
  };
}

function hasAuthor({ note, person, serverId, conversational, conversation }: ItemFacts): boolean {
  if (note) return true;
  if (person !== undefined) return hasId(person) && person !== OPERATOR;
  // A step of 0.1.0 has neither a `person` nor a `serverId`, so what was said on a platform is taken to have an author.
  return serverId === undefined && conversational && conversation?.kind !== 'surface';
}

/** An excerpt is `author: text`, if there is an author. */
function readExcerpt(excerpt: string | undefined, facts: ItemFacts) {
  const end = excerpt && hasAuthor(facts) ? excerpt.indexOf(': ') : -1;
  return end < 0 ? { text: excerpt } : { author: excerpt!.slice(0, end), text: excerpt!.slice(end + 2) };
}

/** Gives the lines of one agent's steps, which it must be shown in order. */
export class LineReader {
  /** A round's texts may meet their fates in a later step, and a draft is shown where its turn was routed. */
  #turn: { id?: string; seq: number; route?: Conversation; texts: NonNullable<Step['words']>[] } | undefined;

  read(step: Step): Line[] {
    const { event, words, states, seq } = step;
    const lines: Line[] = [];
    if (event.type === 'admitted') {
      for (const facts of event.items) {
        if (facts.tick) continue;
        const excerpt = words?.[`item:${facts.item}`];
        const { author, text } = readExcerpt(excerpt, facts);
        const line = this.#line(step, 'message', facts.messageId, facts.conversation, text);
        lines.push(Object.assign(line, { author, facts, isCut: excerpt?.length === EXCERPT_CHARS }));
      }
    } else if (event.type === 'publish-requested') lines.push(this.#post(step, event.job));
    else if (event.type === 'approval-requested') {
      const line = this.#line(step, 'approval', event.approval, this.#turn?.route ?? null, event.tool);
      lines.push({ ...line, ids: [event.approval, ANY_APPROVAL] });
    } else if (event.type === 'receipt-late' && event.about?.messageId)
      lines.push(this.#receipt(step, event.segment, event.about.place, event.about.messageId));
    else if (words && event.type !== 'tool-result') this.#turn?.texts.push(words);

    for (const effect of step.effects) {
      const line = this.#readEffect(step, effect);
      if (line) lines.push(line);
    }
    // After a restart, a turn goes on that this reader has not seen begin.
    this.#turn = states.turn ? (this.#turn ?? { seq, texts: [] }) : undefined;
    return lines;
  }

  #readEffect(step: Step, effect: Effect): Line | undefined {
    const turn = this.#turn;
    switch (effect.type) {
      case 'turn-started': {
        this.#turn = { id: effect.turnId, seq: step.seq, texts: [] };
        const route = step.effects.find((each) => each.type === 'route')?.route;
        return this.#line(step, 'turn', effect.turnId, route?.candidates[0]?.conversation ?? null);
      }
      case 'route':
        if (turn) turn.route = effect.route.candidates[0]?.conversation;
        return;
      case 'fate': {
        const { segment, fate, draftId, carries } = effect;
        const text = (turn?.texts.findLast((words) => segment in words) ?? step.words)?.[segment];
        const line = this.#line(step, 'post', segment, fate.kind === 'post' ? fate.place : (turn?.route ?? null), text);
        line.ids.push(turn?.id, draftId, carries?.draftId);
        return line;
      }
      case 'part-posted':
      case 'settled': {
        const messageId = 'messageId' in effect ? effect.messageId : null;
        // No earlier step tells of an apology.
        if (effect.type === 'settled' && effect.job.line) return this.#post(step, effect.job, messageId);
        return messageId === null ? undefined : this.#receipt(step, effect.job.segment, effect.job.place, messageId);
      }
      default:
        return;
    }
  }

  #post(step: Step, { segment, place, turnId, approval, carries }: Job, messageId?: string | null): Line {
    const line = this.#line(step, 'post', segment, place, step.words?.[segment]);
    line.ids.push(turnId, approval, carries?.draftId, messageId);
    return line;
  }

  #receipt(step: Step, segment: string, place: Conversation, messageId: string): Line {
    const line = this.#line(step, 'receipt', segment, place);
    line.ids = [messageId];
    return line;
  }

  #line(
    { agent, seq, at }: Step,
    kind: Line['kind'],
    id: Line['id'],
    conversation: Line['conversation'],
    text?: string,
  ): Line {
    return { kind, agent, seq, lead: this.#turn?.seq ?? seq, at, id, ids: [id], conversation, text };
  }
}
