/** A program's request for an answer: each has a turn of its own. */
import { firstValueFrom, fromEvent, mergeMap, race, throwError } from 'rxjs';
import { monotonic, type Cancel, type Clock } from '../../../adapters/clock.ts';
import { addressOf } from '../../../protocol/agent-id.ts';
import { surface } from '../../../protocol/conversation.ts';
import { Refused } from '../../../protocol/errors.ts';
import type { Agent } from '../../agent/agent.ts';
import type { Listen } from '../../agent/askers.ts';
import { Spending } from '../../agent/spending.ts';
import type { Hearer } from '../../servers/admission/ports.ts';
import type { CallSite } from '../../tools/call-site.ts';
import type { Request } from './call-options.ts';
import { assertText, DEFAULT_SURFACE, speak, withCallSite, type Ports } from './speak.ts';
import { formatRequest, typedAnswer } from './typed-answer.ts';

const RUN_IDLE_MS = 15 * 60_000;

interface Call extends Request {
  name: string;
  text: string;
  surface: string;
  site: CallSite | undefined;
  listen: Listen | undefined;
}

/** A caller that awaits an answer is refused, where a message would wait for up to a day. */
function assertWithinLimits({ store, clock, agents }: Ports, { name, person }: Call): void {
  const spending = new Spending(store, clock, name, agents.definition(name).settings.limits);
  const { limit } = spending.reached(person && [person.id]) ?? {};
  if (limit) throw new Refused(`${limit === 'tokensPerDay' ? name : person?.id} has used its limits.${limit}.`);
}

/** Aborts the turn of an ephemeral run in which nothing has happened for long. */
function abortWhenIdle(agent: Agent, clock: Clock): Cancel {
  let cancel: Cancel | undefined;
  const watch = () => {
    // A model that is still writing is active, and one that falls silent fails by itself.
    const isActive = agent.charts.phase === 'inferring' || agent.charts.state === 'starting';
    const idleAt = (isActive ? clock.now() : agent.activeAt) + RUN_IDLE_MS;
    if (clock.now() >= idleAt) agent.send({ type: 'abort' });
    else cancel = clock.at(idleAt, watch);
  };
  watch();
  return () => cancel?.();
}

/** Rejects at the abort, though the ask may still be in line. */
function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (!signal) return work;
  const aborted = fromEvent(signal, 'abort').pipe(mergeMap(() => throwError(() => signal.reason as Error)));
  return firstValueFrom(race(work, aborted));
}

export class Asking {
  /** By agent: settles when its last ask has ended. Asks take turns, since a turn that read two would give one answer. */
  readonly #lines = new Map<string, Promise<unknown>>();
  /** The agents whose tools wait for other agents' answers. */
  readonly #waits = new Set<{ from: string; to: string }>();

  constructor(private readonly ready: () => Ports) {}

  async answer(name: string, text: string, request: Request, listen?: Listen): Promise<unknown> {
    const { signal, ephemeral, output } = request;
    const ports = this.ready();
    signal?.throwIfAborted();
    assertText(text);
    const where = ephemeral ? 'caller' : (request.surface ?? DEFAULT_SURFACE);
    const whole = output ? `${text}\n\n${formatRequest(output)}` : text;
    return withCallSite(ports, (site) => {
      const call = { ...request, name, text: whole, surface: where, site, listen };
      assertWithinLimits(ports, call);
      return ephemeral ? this.#run(call) : unlessAborted(this.#ask(call), signal);
    });
  }

  #ask(call: Call): Promise<unknown> {
    const place = surface(call.surface);
    const { id } = addressOf(this.ready().agents.definition(call.name), place);
    const hearer = ({ agents }: Ports) => agents.hearing(agents.definition(call.name), place);
    return this.#waitingFor(id, call, () => {
      const converse = () => this.#converse(hearer, call);
      const answer = this.#lines.get(id)?.then(converse) ?? converse();
      const leave = () => this.#lines.get(id) === ended && this.#lines.delete(id);
      const ended: Promise<unknown> = answer.then(leave, leave);
      this.#lines.set(id, ended);
      return answer;
    });
  }

  /** One turn of a new agent with no history, which then leaves memory. */
  async #run(call: Call): Promise<unknown> {
    const { agents, clock } = this.ready();
    const { id, home, agent } = agents.ephemeral(agents.definition(call.name));
    if (!agent) throw agents.unavailable(id);
    const cancel = abortWhenIdle(agent, monotonic(clock));
    try {
      return await this.#waitingFor(id, call, () => this.#converse(() => ({ id, home, agent: agents.find(id) }), call));
    } catch (error) {
      call.signal?.throwIfAborted();
      throw error;
    } finally {
      cancel();
      // Nothing may wake it again. If a publish of its own is still under way, it leaves as any idle agent does.
      agent.send({ type: 'pause' });
      if (agent.charts.idle) await agents.unload(agent);
    }
  }

  async #converse(hearerOf: (ports: Ports) => Hearer<Agent>, call: Call): Promise<unknown> {
    const { signal, output, site, listen } = call;
    const turn = async (text: string, attachments: Call['attachments'] = []): Promise<string[]> => {
      signal?.throwIfAborted();
      const ports = this.ready();
      assertWithinLimits(ports, call);
      const hearer = hearerOf(ports);
      // A `send`, a `wake` or an ask from before a restart is not in the line, and its answer is not this caller's.
      const busy = hearer.agent?.busyLocally();
      if (busy) return busy.then(() => turn(text, attachments));
      const item = speak(ports, hearer, text, { ...call, attachments }, site);
      const place = surface(call.surface);
      const cancel = () => hearer.agent!.cancelAnswer(item, place);
      signal?.addEventListener('abort', cancel);
      try {
        return await hearer.agent!.answerTo(item, place, listen);
      } finally {
        signal?.removeEventListener('abort', cancel);
      }
    };
    const texts = await turn(call.text, call.attachments);
    return output ? typedAnswer(output, texts, turn) : texts.join('\n\n');
  }

  #waitingFor(to: string, { site }: Call, ask: () => Promise<unknown>): Promise<unknown> {
    if (!site) return ask();
    const wait = { from: site.agent.id, to };
    if (this.#waitsFor(to, wait.from))
      throw new Refused(
        `${to} cannot answer, since it is waiting for this very call to return. Use agent_ask, which does not wait.`,
      );
    this.#waits.add(wait);
    return ask().finally(() => this.#waits.delete(wait));
  }

  #waitsFor(from: string, to: string): boolean {
    return from === to || [...this.#waits].some((wait) => wait.from === from && this.#waitsFor(wait.to, to));
  }
}
