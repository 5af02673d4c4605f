import { SUMMARY } from '../../prompt/schedules.ts';
import { askedBy, askedResult, chainEnded, noReply, replyOf } from '../../prompt/teams.ts';
import { familyOf, forkName } from '../../protocol/agent-id.ts';
import { isSideSurface, peerSurface, sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { textPart } from '../../protocol/messages.ts';
import type { Address, Note } from '../../protocol/note.ts';
import { union } from '../../protocol/person.ts';
import type { AgentRecord, Item } from '../../protocol/records.ts';
import type { Ending, WakeCause } from '../../protocol/snapshot.ts';
import { digest } from '../../store/digest.ts';
import type { Rows } from '../../store/table.ts';
import { chains } from '../../store/tables/chains.ts';
import type { CallResult } from '../tools/call-site.ts';
import { refuse, reply } from '../tools/handler.ts';
import type { Exit } from './mail.ts';

const MAX_HOPS = 16;

interface Ports {
  agent: Address;
  store: Pick<Rows, 'get' | 'put' | 'nextId'>;
  exit: Pick<Exit, 'trace'>;
  post(to: Address, note: Note): void;
  /** Whether there is a configured agent of this name. */
  exists(name: string): boolean;
  now(): number;
}

/** Where other agents hear the questions of one conversation, given the id that its fork has or would have. */
export const placeOfAsker = (fork: string): Conversation => peerSurface(familyOf(fork), digest(fork).slice(0, 12));

/** `awaited` is an approval's id, which is its note's too, or a peer's name. */
const isNewsOf = (awaited: string, { facts, author }: Item) =>
  facts.note && (facts.messageId === awaited || author === replyOf(awaited));

/** An agent's messages to other agents, and its replies to them. Each is a note, staged in the commit that decided it. */
export class Peers {
  constructor(
    private readonly ports: Ports,
    public record: AgentRecord['peers'],
  ) {}

  /** Where the chain that it is in began. */
  get origin(): { agent: string; conversation: Conversation } | undefined {
    return this.#chain(this.record?.chain)?.origin;
  }

  /** A tick or a nudge brings no item, so it leaves the last chain here. A fork that owes replies stays in its own. */
  turnStarted(causes: WakeCause[]): void {
    if (this.record && !this.record.reply && causes.every((cause) => cause === 'tick' || cause === 'nudge'))
      this.record = undefined;
  }

  /** A turn is in the longest chain among the items that woke it, if any has one. A continuation stays in its chain. */
  shown(waking: Item[], people: string[], startsTurn: boolean): void {
    if (!this.record && !waking.some(({ chain, asker }) => chain ?? asker)) return;
    const hopsOf = (chain: string) => this.#chain(chain)?.hops ?? 0;
    const kept = startsTurn && waking.length > 0 ? [] : [this.record?.chain];
    const [chain] = [...kept, ...waking.map((item) => item.chain)]
      .filter((id) => id !== undefined)
      .sort((a, b) => hopsOf(b) - hopsOf(a));
    const asker = waking.findLast((item) => item.asker)?.asker;
    const earlier = this.record?.reply;
    // A new question forgets the old waits, in case one of them can no longer end.
    const awaits = (asker && startsTurn ? [] : (earlier?.awaits ?? [])).filter(
      (awaited) => !waking.some((item) => isNewsOf(awaited, item)),
    );
    const next = asker ? { texts: [], ...earlier, asker, isOwed: true } : earlier;
    this.record = (chain ?? next) ? { chain, reply: next && { ...next, people, awaits } } : undefined;
  }

  /** Counts one more message in its chain, which it begins if need be. Gives the chain, or why it has ended. */
  hop(conversation: Conversation): { chain: string } | { problem: string } {
    const { store, agent } = this.ports;
    const chain = this.record?.chain ?? `c${store.nextId()}`;
    const { hops, origin } = this.#chain(chain) ?? { hops: 0, origin: { agent: agent.id, conversation } };
    if (hops >= MAX_HOPS) return { problem: chainEnded(MAX_HOPS) };
    store.put(chains.key(chain), { hops: hops + 1, at: this.ports.now(), origin });
    this.record = { ...this.record, chain };
    return { chain };
  }

  ask(peer: string, message: string, conversation: Conversation, people: string[]): CallResult {
    const { id, home } = this.ports.agent;
    if (!this.ports.exists(peer)) return refuse(`The agent ${peer} is not running, so answer without it.`);
    const hop = this.hop(conversation);
    if ('problem' in hop) return refuse(hop.problem);
    const name = familyOf(id);
    const place = placeOfAsker(forkName(name, conversation));
    const note = { conversation: place, about: askedBy(name), content: [textPart(message)], people, ...hop };
    this.#send(
      'agent:asked',
      { id: forkName(peer, place), home: place },
      { ...note, asker: { id, home, conversation } },
    );
    this.waitFor(peer);
    return reply(askedResult(peer));
  }

  /** This peer's reply or this approval's outcome will wake it, so until then its silence is not its last word. */
  waitFor(awaited: string): void {
    const { record } = this;
    if (!record?.reply) return;
    this.record = { ...record, reply: { ...record.reply, awaits: union(record.reply.awaits, [awaited]) } };
  }

  hear(place: Conversation, text: string): void {
    const { record } = this;
    if (record?.reply && sameConversation(place, this.ports.agent.home))
      this.record = { ...record, reply: { ...record.reply, texts: [...record.reply.texts, text] } };
  }

  /** Its prose is the reply. With none, the asker is told why, once for each message. */
  turnEnded(ending: Ending): void {
    const { record } = this;
    if (!record?.reply) return;
    const { asker, people, texts, isOwed, awaits = [] } = record.reply;
    const isToCome = awaits.length > 0 && (ending.kind === 'finished' || ending.kind === 'skipped');
    const hasFailed = ending.kind === 'failed' || ending.kind === 'refused' || ending.kind === 'aborted';
    // A side agent that finds nothing worth telling need not wake its resident.
    const aside = isSideSurface(this.ports.agent.home);
    const owesWord = isOwed && !isToCome && ((texts.length === 0 && !aside) || hasFailed);
    const staysSilent = texts.length === 0 && !owesWord;
    this.record = { ...record, reply: { ...record.reply, texts: [], isOwed: isOwed && staysSilent } };
    if (staysSilent) return;
    const content = [textPart([...texts, ...(owesWord ? [`(${noReply(ending)})`] : [])].join('\n\n'))];
    const about = aside ? SUMMARY : replyOf(familyOf(this.ports.agent.id));
    this.#send('agent:replied', asker, {
      conversation: asker.conversation,
      about,
      aside,
      content,
      people,
      chain: record.chain,
    });
  }

  #send(type: 'agent:asked' | 'agent:replied', to: Address, note: Omit<Note, 'id'>): void {
    const noteId = `n${this.ports.store.nextId()}`;
    this.ports.post(to, { id: noteId, ...note });
    this.ports.exit.trace({ type, to: to.id, noteId });
  }

  #chain(id: string | undefined) {
    return id === undefined ? undefined : this.ports.store.get(chains.key(id));
  }
}
