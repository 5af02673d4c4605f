import type { Step } from '../../../index.ts';
import type { Publish } from '../observations.ts';
import { channelOf, CHANNELS, join, keyLifeOf, MAX_LENGTH, split, type Place, type Setup } from '../script.ts';
import type { Fail } from './check.ts';

const LONGEST_DEFERRAL_MS = 600_000;
const MAX_TRIES = 20;
const DROPPED = 'the host stopped before it was sent';

/** Words that the rules allow to be posted in one place. */
export interface Job {
  agent: string;
  text: string;
  place: Place;
  source: string;
  /** No round has asked for it, but the operator or a background script. */
  isOutsideTurn?: boolean;
  /** Someone has confirmed that it may be a duplicate. */
  confirmed?: boolean;
  landed(): void;
  outcomes: string[];
  /** How many parts have been confirmed with more to come. */
  parts: number;
  /** What is left of its text. It is known from its first publish on, which shows what an `{{unsent}}` stood for. */
  rest?: string;
  /** The publishes of its present part. */
  tries: Publish[];
  /** Its attempt is on disk, and has not been seen. */
  attempting?: boolean;
  /** The host waits for a receipt, a channel or a server on its behalf. */
  isUnderWay?: boolean;
  /** The host has lost track of an attempt, whether or not that had left. */
  wasInDoubt?: boolean;
  /** When its latest attempt was written. */
  attemptedAt?: number;
  /** When the first attempt at its present part that a stop or a crash cut off was written. Its key ages from then. */
  cutOffAt?: number;
  /** It is to be tried again later. */
  isPutOff?: boolean;
  /** It has been put off, or has stood behind one that was. */
  wasHeldUp?: boolean;
  /** The model has been told that it will be posted later. */
  isPromised?: boolean;
  firstDeferredAt?: number;
  notBefore?: number;
}

const serverOf = ({ place }: Job) => split(place).serverId;
const sameChannel = (one: Job, other: Job) => channelOf(one.place) === channelOf(other.place);

/** Follows each job through its parts, tries and waits. */
export class Posts {
  /** By the host's id, in the order decided. */
  readonly jobs = new Map<string, Job>();
  /** Ids of the publishes whose receipts have reached a host. */
  readonly heard = new Set<string>();
  /** The tries of the one part that has each key. */
  readonly #keys = new Map<string, Publish[]>();
  /** By agent and id: the apologies that have been attempted and not settled. They share the queue, and are no jobs. */
  readonly #apologies = new Map<string, Job>();
  readonly #halted = new Set<string>();

  constructor(
    private readonly setup: Setup,
    private readonly redeclared: Set<Place>,
    private readonly fail: Fail,
  ) {}

  /** The job that a publish is a try of, if it has an attempt on disk. `wholeOf` gives what a job's text may stand for. */
  tried(publish: Publish, wholeOf: (job: Job) => string[]): Job | undefined {
    const { place, text } = publish;
    const limit = this.#limitOf(place);
    const begins = (whole: string) => whole === text || (whole.length > limit && whole.startsWith(text));
    for (const job of this.jobs.values()) {
      if (!job.attempting || job.place !== place) continue;
      const rest = (job.rest === undefined ? wholeOf(job) : [job.rest]).find(begins);
      if (rest === undefined) continue;
      Object.assign(job, { rest, attempting: false });
      this.#checkTry(job, publish);
      job.tries.push(publish);
      return job;
    }
    return undefined;
  }

  /** An agent that a stop left with no work is not told that it has been restored. */
  hostStarted(): void {
    this.#halted.clear();
  }

  follow(step: Step): void {
    const { agent, event, effects } = step;
    if (event.type === 'halt') this.#halted.add(agent);
    if (event.type === 'restored') this.#halted.delete(agent);
    if (event.type === 'halt' || event.type === 'restored')
      for (const job of this.#queueOf(agent)) {
        job.wasInDoubt ||= job.isUnderWay;
        if (job.attempting) job.cutOffAt ??= job.attemptedAt;
      }
    const reported = this.jobs.get(event.segment);
    if (reported && event.type.startsWith('publish-')) this.#reported(reported, step);
    this.#followApologies(step);

    for (const { type, job: { segment } = {}, outcome, detail } of effects) {
      const job = this.jobs.get(segment);
      if (job && type === 'promise-post') job.isPromised = true;
      if (!job || type === 'promise-post') continue;
      job.attempting = type === 'publish';
      if (job.attempting) job.attemptedAt = step.at;
      job.isUnderWay = ['publish', 'open-channel', 'await-server'].includes(type);
      job.isPutOff = false;
      if (type === 'part-posted') this.#partPosted(job);
      if (type === 'settled') this.#settled(job, outcome, step);
      if (job.isPromised && detail === DROPPED) this.fail(9, `${job.text} was promised, and a restart dropped it`);
    }
    if (!this.#halted.has(agent)) this.#checkNoneHeldUp(agent);
  }

  #followApologies({ agent, event, effects }: Step): void {
    const reported = this.#apologies.get(`${agent} ${event.segment}`);
    if (reported) Object.assign(reported, { isUnderWay: false, isPutOff: true });
    for (const { type, job } of effects.filter(({ job }) => job?.source === 'apology')) {
      const key = `${agent} ${job.segment}`;
      if (type === 'settled') this.#apologies.delete(key);
      else this.#apologies.set(key, { agent, place: join(job.place), isUnderWay: true });
    }
  }

  #reported(job: Job, { event, at }: Step): void {
    Object.assign(job, { attempting: false, isUnderWay: false, isPutOff: true });
    job.wasInDoubt ||= event.type === 'publish-unknown';
    if (event.type !== 'publish-deferred') return;
    job.firstDeferredAt ??= at;
    job.notBefore = at + job.tries.at(-1).waitMs;
  }

  #checkTry(job: Job, publish: Publish): void {
    const { place, text, key, at } = publish;
    const queue = this.#queueOf(job.agent).filter((other) => serverOf(other) === serverOf(job));
    if (queue.slice(0, queue.indexOf(job)).some((other) => sameChannel(other, job) || !other.wasHeldUp))
      this.fail(2, `${text} overtook an earlier publish`);
    if (text.length > this.#limitOf(place) && this.#isAsDeclared(place))
      this.fail(9, `${text} is too long for ${place}`);
    if (at < job.notBefore) this.fail(9, `${text} was sent again before its wait was over`);

    const isKeyed = this.#keyLifeOf(job) > 0;
    if (key ? !isKeyed : isKeyed && this.#isAsDeclared(place))
      this.fail(9, `${text} has ${key ? 'a' : 'no'} key, against what ${place} declares`);
    if (job.tries.some((earlier) => earlier.posted && (earlier.key !== key || earlier.text !== text)))
      this.fail(9, `${text} is not the same post, under the same key, as its earlier try`);
    if (key && (this.#keys.get(key) ?? job.tries) !== job.tries) this.fail(9, `${text} has the key of another post`);
    this.#keys.set(key, job.tries);
  }

  #partPosted(job: Job): void {
    const last = job.tries.at(-1);
    if (last?.proves !== 'delivered' || !this.heard.has(last.id))
      return this.fail(9, `a part of ${job.text} is recorded as posted, with no receipt`);
    const rest = job.rest.slice(last.text.length).trimStart();
    Object.assign(job, { rest, parts: job.parts + 1, tries: [] });
    job.firstDeferredAt = job.notBefore = job.cutOffAt = undefined;
    job.landed();
  }

  #settled(job: Job, outcome: string, { event, at }: Step): void {
    const { text, rest, tries } = job;
    job.outcomes.push(outcome);
    if (outcome !== 'failed') job.landed();
    if (tries.length === 0) return;
    if (outcome === 'delivered' && tries.at(-1).text !== rest) this.fail(9, `the end of ${text} was never posted`);

    const { waitMs, id } = tries.at(-1);
    const mayWait = at + waitMs < (job.firstDeferredAt ?? at) + LONGEST_DEFERRAL_MS;
    const isAnswer =
      event.type === 'publish-deferred' || (event.type === 'publish-failed' && job.notBefore === undefined);
    if (outcome === 'failed' && isAnswer && this.heard.has(id) && mayWait)
      this.fail(9, `${text} was given up, though it was only to wait`);

    // Later in a key's life, the next try might come too late.
    const firstAt = Math.min(tries[0].at, job.cutOffAt ?? Infinity);
    const mayRepeat = at < firstAt + this.#keyLifeOf(job) / 4 && tries.length < MAX_TRIES;
    const isDoubt = ['publish-unknown', 'halt', 'restored'].includes(event.type) || event.away;
    if (outcome === 'unknown' && isDoubt && tries[0].key && mayRepeat)
      this.fail(9, `${text} was left in doubt, though its key could have settled that`);
  }

  #checkNoneHeldUp(agent: string): void {
    const queue = [...this.#queueOf(agent), ...[...this.#apologies.values()].filter((job) => job.agent === agent)];
    for (const waiting of queue.filter(({ isPutOff }) => isPutOff)) {
      const others = queue.filter((job) => serverOf(job) === serverOf(waiting));
      for (const job of others) job.wasHeldUp ||= sameChannel(job, waiting);
      const free = others.find((job) => !others.some((other) => other.isPutOff && sameChannel(other, job)));
      if (free && !others.some(({ isUnderWay }) => isUnderWay))
        this.fail(9, `${free.text} in ${free.place} is held up by a wait in ${waiting.place}`);
    }
  }

  #queueOf(agent: string): Job[] {
    return [...this.jobs.values()].filter((job) => job.agent === agent && job.outcomes.length === 0);
  }

  /** A channel with no `target` declares nothing else either, and the host may learn of a change late. */
  #isAsDeclared(place: Place): boolean {
    return CHANNELS[channelOf(place)] !== 'undeclared' && !this.redeclared.has(channelOf(place));
  }

  #limitOf(place: Place): number {
    return this.setup.servers[split(place).serverId].includes('parts') ? MAX_LENGTH : Infinity;
  }

  #keyLifeOf(job: Job): number {
    return keyLifeOf(this.setup.servers[serverOf(job)]);
  }
}
