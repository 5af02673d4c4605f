import type { Message, Observation, Publish } from '../observations.ts';
import { dmOf, KNOWN, messageTags, split, type Setup } from '../script.ts';
import type { Fail } from './check.ts';

const MAX_KEPT = 10;
const SHORT_RETENTION_MS = 3_600_000;

/** Who has been let in, by what the operator asked and was told. A call that a fault cut short may have gone either way. */
export class Strangers {
  /** The operator's last call about each person. */
  readonly #calls = new Map<string, { id: string; allow: boolean; mayBeIn: boolean; isIn: boolean }>();
  /** Direct messages whose author cannot have been in at any time since they were sent. */
  readonly #barred = new Map<string, Message>();
  readonly #direct: Message[] = [];
  /** Edits from someone who may be a stranger, of a message that may not be kept. They mean nothing alone. */
  readonly #bare = new Set<Message>();
  /** How many more times each person may be told how to be let in. No run lasts a day. */
  readonly #lines = new Map<string, number>();
  readonly #toldAt = new Map<string, number>();

  constructor(
    private readonly setup: Setup,
    private readonly fail: Fail,
  ) {}

  /** Whether the host has no ground for keeping it back. */
  mustPass(message: Message): boolean {
    if (!message.direct || this.#isAlwaysIn(message.person)) return true;
    // An edit is kept in the place of its original.
    const isOriginal = (other: Message) => other === message || (message.kind === 'edit' && other.key === message.key);
    const later = this.#direct.slice(this.#direct.findIndex(isOriginal) + 1);
    const mayBeDropped = later.filter(({ person }) => person === message.person).length >= MAX_KEPT;
    return this.#calls.get(message.person)?.isIn === true && !mayBeDropped && !this.#bare.has(message);
  }

  sent(message: Message): void {
    if (!message.direct) return;
    const edited = this.#direct.findLast(({ key }) => key === message.key);
    const editsWhatIsKept = this.#barred.has(edited?.tag) && edited.kind !== 'retraction' && !this.#bare.has(edited);
    if (message.kind === 'edit' && !editsWhatIsKept && !this.#calls.get(message.person)?.isIn) this.#bare.add(message);
    this.#direct.push(message);
    if (!this.#isAlwaysIn(message.person) && !this.#calls.get(message.person)?.mayBeIn)
      this.#barred.set(message.tag, message);
  }

  asked({ id, person, allow }: Observation & { type: 'access' }): void {
    this.#calls.set(person, { id, allow, mayBeIn: allow || this.#calls.get(person)?.mayBeIn === true, isIn: false });
    if (!allow) return;
    for (const [tag, message] of this.#barred) if (message.person === person) this.#barred.delete(tag);
    this.#lines.set(person, (this.#lines.get(person) ?? 1) + 1);
  }

  done(id: string): void {
    for (const call of this.#calls.values()) if (call.id === id) call.mayBeIn = call.isIn = call.allow;
  }

  /** The host's list settles the calls that were cut short, and must agree with the rest. */
  listed(known: string[]): void {
    for (const person of new Set([...known, ...this.#calls.keys()])) {
      if (this.#isAlwaysIn(person)) continue;
      const call = this.#calls.get(person);
      const isIn = known.includes(person);
      if (isIn ? !call?.mayBeIn : call.isIn) this.fail(7, `${person} is wrongly ${isIn ? 'known' : 'a stranger'}`);
      else call.mayBeIn = call.isIn = isIn;
    }
  }

  reached(text: string, where: string): void {
    for (const tag of messageTags(text))
      if (this.#barred.has(tag)) this.fail(7, `${tag} is from a stranger, and reached ${where}`);
  }

  /** The host has sent its fixed line on how to be let in. */
  told({ place, text, posted, at }: Publish): void {
    const person = this.#direct.find((message) => message.place === place)?.person;
    if (!person || place !== dmOf(person) || this.#isAlwaysIn(person) || !text.endsWith(`sayso allow ${person}`))
      return this.fail(7, `"${text}" was sent to ${place}, where no such stranger has written`);
    // All that is known of a stranger expires with their messages.
    const isForgotten = this.setup.expires && at - this.#toldAt.get(person) >= SHORT_RETENTION_MS;
    this.#toldAt.set(person, at);
    const left = (this.#lines.get(person) ?? 1) + Number(isForgotten) - Number(posted);
    this.#lines.set(person, left);
    if (left < 0) this.fail(7, `${person} was told twice in a day how to be let in`);
  }

  #isAlwaysIn(person: string): boolean {
    const { serverId, channelId: id } = split(person);
    return id === KNOWN || this.setup.servers[serverId].includes('open');
  }
}
