import type { Draft } from '../../../index.ts';
import type { Message, Observations, Publish } from '../observations.ts';
import { APOLOGIES, join, messageTags, wordTags, type Place, type Setup } from '../script.ts';
import { Agent } from './agent.ts';
import type { Fail } from './check.ts';
import { Posts, type Job } from './posts.ts';
import { isSurface } from './reach.ts';
import { Strangers } from './strangers.ts';
import { Threads } from './threads.ts';
import type { Fate } from './turn.ts';

const UNSENT = '{{unsent}}';

const withoutKind = (agent?: string) => agent?.replace(/~(surface|unscoped)/, '');

export const familyOf = (agent: string) => agent.split('/')[0];

/** Reads a run from start to end. It keeps what the rules allow at each moment, and holds all that leaves against it. */
export class Ledger {
  readonly setup: Setup;
  readonly drafts: Map<string, Draft>;
  readonly items: Set<string>;
  readonly redeclared = new Set<Place>();
  /** `readers` are the configured agents that have admitted it. */
  readonly messages = new Map<string, Message & { readers: string[] }>();
  readonly rounds = new Map();
  /** By the host's id: `{ agent, text, expected, fates }`. */
  readonly segments = new Map();
  readonly posts: Posts;
  /** Tags of sends that were reported as certain failures. */
  readonly failedSends: string[] = [];
  /** For each call of the guarded tool: whom its turn answers that may not make it, or null. */
  readonly guarded = new Map<string, string | null>();
  readonly threads = new Threads();
  readonly #strangers: Strangers;
  /** By tag: the agent in whose journal it first stands. */
  readonly #owners = new Map<string, string>();
  readonly #agents = new Map<string, Agent>();
  /** Tags of the words that may be seen outside. */
  readonly #released = new Set<string>();
  /** The place and text of each apology that is being attempted, and has not been seen. */
  readonly #apologies = new Map<string, string>();
  /** How often each tag has been posted. */
  readonly #timesPosted = new Map<string, number>();

  constructor(
    { setup, log, drafts, items }: Observations,
    readonly fail: Fail,
  ) {
    this.setup = setup;
    this.drafts = new Map(drafts.map((draft) => [draft.id, draft]));
    this.items = new Set(items);
    this.posts = new Posts(setup, this.redeclared, fail);
    this.#strangers = new Strangers(setup, fail);
    for (const observation of log) this.#read(observation);
  }

  admitted({ tag, readers }, agent: string): void {
    if (readers.includes(familyOf(agent))) this.fail(3, `${tag} was admitted twice`);
    readers.push(familyOf(agent));
  }

  /** Whether a later version of it has been sent. */
  isRevised(message: Message): boolean {
    return (
      message.key !== undefined && [...this.messages.values()].findLast(({ key }) => key === message.key) !== message
    );
  }

  /** The one history in which a request of `family` may hold this tag. The journal has no tags of thoughts or summaries. */
  historyOf(tag: string, family: string): string | undefined {
    const message = this.messages.get(tag);
    if (message && message.kind !== 'run')
      return message.place && this.#agent(family).reach.forks ? `${family}/${message.place}` : family;
    return withoutKind(this.#owners.get(tag));
  }

  readersOf({ kind, via }: Message): string[] {
    if (kind === 'surface') return [via];
    return Object.keys(this.setup.agents).filter((agent) => this.setup.agents[agent].servers.includes(via));
  }

  written(id: string, segment): void {
    this.segments.set(id, { ...segment, fates: [] });
  }

  expect(id: string, fate: Fate): void {
    const segment = this.segments.get(id);
    segment.expected = fate;
    if (!fate.startsWith('to ') || isSurface(fate.slice(3))) return;
    const source = segment.isAnnouncement ? 'announcement' : 'prose';
    this.queued(id, { agent: segment.agent, text: segment.text, place: fate.slice(3), source });
  }

  decided(id: string, fate: Fate): void {
    const segment = this.segments.get(id);
    if (!segment) return this.fail(3, `${id} has a fate, but was never written`);
    segment.fates.push(fate);
    if (fate === segment.expected) return;
    const invariant = !fate.startsWith('to ') ? 3 : segment.expected?.startsWith('to ') ? 2 : 1;
    this.fail(
      invariant,
      `the fate of ${segment.text} is "${fate}", but by the rules "${segment.expected ?? 'not yet known'}"`,
    );
  }

  queued(id: string, job): void {
    const landed = this.#agent(job.agent).answers.posting(job.place, job.isOutsideTurn);
    this.posts.jobs.set(id, { ...job, outcomes: [], parts: 0, tries: [], landed });
    this.release(job.text);
  }

  release(text: string): void {
    for (const tag of wordTags(text)) this.#released.add(tag);
  }

  calledFailed(call): void {
    if (call?.send && call.input.content) this.failedSends.push(call.input.content);
  }

  /** Whether an earlier publish may have carried these words towards this place. */
  wasBoundFor(text: string, place: Place): boolean {
    const carries = (job) => job.text.includes(text) || job.text.includes(UNSENT);
    return [...this.posts.jobs.values()].some((job) => job.place === place && carries(job));
  }

  #agent(name: string): Agent {
    if (!this.#agents.has(name)) this.#agents.set(name, new Agent(name, this));
    return this.#agents.get(name);
  }

  #read(observation): void {
    switch (observation.type) {
      case 'start':
        return this.posts.hostStarted();
      case 'step':
        return this.#step(observation.step);
      case 'message':
        return this.#sent({ ...observation.message, readers: [] });
      case 'request':
        this.#requested(observation);
        return this.#strangers.reached(observation.system + observation.text, `a request of ${observation.agent}`);
      case 'access':
        return this.#strangers.asked(observation);
      case 'access-done':
        this.#strangers.done(observation.id);
        return this.#checkReleased();
      case 'known':
        this.#strangers.listed(observation.people);
        return this.#checkReleased();
      case 'acknowledged':
        return this.#acknowledged(this.messages.get(observation.tag));
      case 'round':
        return void this.rounds.set(observation.id, observation);
      case 'redeclared':
        return void this.redeclared.add(observation.channel);
      case 'resend':
        return this.#agent(this.drafts.get(observation.draftId).agent).askedByOperator(observation);
      case 'publish':
        return this.#published(observation);
      case 'receipt':
        return void this.posts.heard.add(observation.id);
      case 'frame':
        if (observation.method === 'tools/call') this.#called(observation.params.arguments);
        return this.#seen(JSON.stringify(observation.params), `${observation.server} in ${observation.method}`);
      case 'trace':
        return this.#traced(observation.trace);
      case 'rest':
        return this.#rested(observation);
    }
  }

  #rested({ waiting = [] }): void {
    for (const { name, wakes, answers, wasCutOff } of this.#agents.values()) {
      // A one-off run whose caller was lost to a stop or a crash gets no turn.
      const isDropped = /\/run-/.test(name) && wasCutOff;
      if (!isDropped && wakes.unread.some((message) => message.wakes))
        this.fail(3, `a message woke ${name}, and got no turn`);
      answers.atRest();
    }
    for (const { agent, place, cause } of waiting)
      this.fail(8, `at rest, status says that ${place} waits for ${agent}: ${cause}`);
  }

  /** A request is told to be an agent's by its newest message. One that is masked has only the id in its header. */
  #requested(request): void {
    const text = request.text.replace(/ id (m\d+) .*\n\(not shown:/g, ' ($1) ');
    const history = this.historyOf(messageTags(text).at(-1), request.agent);
    for (const { name, answers } of this.#agents.values())
      if (withoutKind(name) === history) answers.requested(request);
  }

  #sent(message): void {
    this.messages.set(message.tag, message);
    this.threads.sent(message);
    this.#strangers.sent(message);
  }

  #called({ content = '', ref }): void {
    this.#count(content);
    if (ref && this.guarded.get(ref) !== null)
      this.fail(7, `the guarded call ${ref} ran in a turn that answers ${this.guarded.get(ref) ?? 'nobody'}`);
  }

  #step(step): void {
    const words = Object.values(step.words ?? {}).join();
    for (const tag of [...wordTags(words), ...messageTags(words)])
      if (!this.#owners.has(tag)) this.#owners.set(tag, step.agent);
    this.#agent(step.agent).follow(step);
    this.threads.follow(step, familyOf(step.agent));
    this.posts.follow(step);
    for (const { type, job } of step.effects) if (job?.source === 'apology') this.#followApology(step.agent, type, job);
  }

  #followApology(agent: string, type: string, { segment, place, line }): void {
    const key = `${agent} ${segment}`;
    if (type === 'publish') this.#apologies.set(key, `${join(place)} ${APOLOGIES[line]}`);
    if (type !== 'settled') return;
    this.#apologies.delete(key);
    this.#agent(agent).answers.apologised(join(place), line);
  }

  /** An apology is the host's own line, so it is no job. It must still follow its attempt on disk. */
  #apologyPublished({ place, text }: Publish): void {
    const [key] = [...this.#apologies].find(([, attempt]) => attempt === `${place} ${text}`) ?? [];
    if (!this.#apologies.delete(key)) this.fail(8, `an apology was sent to ${place} with no attempt on disk`);
  }

  #acknowledged(message): void {
    message.acknowledged = true;
    for (const agent of this.#lacking(message))
      this.fail(3, `${message.tag} was acknowledged before ${agent} had it on disk`);
  }

  #checkReleased(): void {
    for (const message of this.messages.values())
      for (const agent of message.direct && message.acknowledged ? this.#lacking(message) : [])
        this.fail(7, `${message.person} has been allowed, but ${message.tag} is still kept from ${agent}`);
  }

  /** The agents that should have admitted it by now, and have not. */
  #lacking(message): string[] {
    if (message.kind === 'tick' || message.kind === 'retraction' || this.isRevised(message)) return [];
    if (!this.#strangers.mustPass(message)) return [];
    return this.readersOf(message).filter((agent) => !message.readers.includes(agent));
  }

  #published(publish: Publish): void {
    const { place, text, declared, posted } = publish;
    if (!declared) this.fail(2, `${text} was sent to ${place}, which is not declared for that`);
    if (text.includes('sayso allow') && wordTags(text).length === 0) return this.#strangers.told(publish);
    this.threads.published(publish);
    if (Object.values(APOLOGIES).includes(text)) return this.#apologyPublished(publish);
    const job = this.posts.tried(publish, (each) => this.#wholeOf(each));
    if (job) this.release(text);
    this.#seen(text, place);
    if (!job) this.fail(2, `${text} was sent to ${place} with no attempt on disk that the rules allow`);
    if (posted) this.#count(text, job?.confirmed);
  }

  #wholeOf({ agent, text, source }: Job): string[] {
    if (source !== 'prose' || !text.includes(UNSENT)) return [text];
    const bounces = [...this.drafts.values()].filter((draft) => draft.agent === agent && draft.reason === 'bounced');
    return bounces.map((draft) => text.replace(UNSENT, () => draft.text));
  }

  #count(text: string, confirmed = false): void {
    for (const tag of wordTags(text)) {
      const times = (this.#timesPosted.get(tag) ?? 0) + 1;
      this.#timesPosted.set(tag, times);
      if (times > 1 && !confirmed) this.fail(2, `${tag} was posted again, and nobody confirmed the duplicate`);
    }
  }

  #traced(trace): void {
    if (trace.type.startsWith('inference:published')) this.#seen(trace.text, `the trace ${trace.type}`);
    if (trace.type !== 'surface:reply') return;
    const place = join({ serverId: 'local', channelId: trace.surface });
    const isMeant = ({ text, expected }) => text === trace.text && expected === `to ${place}`;
    if (![...this.segments.values()].some(isMeant)) this.fail(1, `${trace.text} was withheld, and reached ${place}`);
    this.#count(trace.text);
  }

  #seen(text: string, where: string): void {
    this.#strangers.reached(text, where);
    for (const tag of wordTags(text))
      if (!this.#released.has(tag)) this.fail(1, `${tag} was withheld, and reached ${where}`);
  }
}
