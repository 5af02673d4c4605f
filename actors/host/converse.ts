/** Talking to an agent from the host's own process. */
import { monotonic, type Cancel, type Clock } from '../../adapters/clock.ts';
import { memoize } from '../../adapters/models/memoize.ts';
import { surface, type Conversation } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Arrived } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import type { Agent } from '../agent/agent.ts';
import { Spending } from '../agent/spending.ts';
import { Intake } from '../servers/admission/intake.ts';
import type { Hearer } from '../servers/admission/ports.ts';
import { readSurfaceInput } from '../servers/admission/read-inbound.ts';
import { ownConversation, type CallSite } from '../tools/call-site.ts';
import { fromTool } from '../tools/inside-tool.ts';
import type { Registry } from './registry.ts';

interface Ports {
  store: Store;
  clock: Clock;
  agents: Registry;
}

const RUN_IDLE_MS = 15 * 60_000;

/** A caller that awaits an answer is refused, where a message would wait for up to a day. */
export function assertWithinLimits({ store, clock, agents }: Ports, name: string): void {
  if (new Spending(store, clock, name, agents.definition(name).settings.limits).reached())
    throw new Refused(`${name} has used its limits.tokensPerDay.`);
}

/** For each host, the agents whose answers an agent's tools are waiting for. */
const waitsOf = memoize<Registry, Map<string, string[]>>(() => new Map());

function waitsFor(waits: Map<string, string[]>, from: string, to: string): boolean {
  return from === to || (waits.get(from) ?? []).some((next) => waitsFor(waits, next, to));
}

/** What a tool says to an agent counts in its own turn's chain, and speaks for that turn's people. */
function onBehalfOf(site: CallSite, arrived: Arrived): Arrived {
  const hop = site.peers.hop(ownConversation(site) ?? arrived.facts.conversation!);
  if ('problem' in hop) throw new Refused(hop.problem);
  return { ...arrived, ...hop, facts: { ...arrived.facts, person: undefined, people: site.people } };
}

/** Admits a text from a local surface. If it `waits`, `answer` must be called at once. */
export function speakTo(
  { store, clock, agents }: Ports,
  hearerOf: (surface: Conversation) => Hearer<Agent>,
  { name, text, waits }: { name: string; text: string; waits: boolean },
): { agent: Agent; answer: () => Promise<string> } {
  if (typeof text !== 'string' || text.trim() === '') throw new Refused('The text must not be blank.');
  return fromTool((from) => {
    // The tool may be another host's.
    const site = from && agents.loaded.some(({ targets }) => targets === from.targets) ? from : undefined;
    const { agent, ...hearer } = hearerOf(surface(name));
    if (!agent) throw agents.unavailable(hearer.id);
    const caller = waits ? site?.agent.id : undefined;
    const awaited = waitsOf(agents);
    if (caller && waitsFor(awaited, agent.id, caller))
      throw new Refused(
        `${agent.id} cannot answer, since it is waiting for this very call to return. Use agent_ask, which does not wait.`,
      );

    const arrived = readSurfaceInput(name, text, `local-${store.nextId()}`, clock.now());
    const intake = new Intake({ store, recipients: agents });
    const { item } = intake.add({ ...hearer, agent }, site ? onBehalfOf(site, arrived) : arrived, {
      behavior: 'wake',
      rule: 'addressed',
    })!;
    intake.tellAgents();
    if (!caller) return { agent, answer: () => agent.answerTo(item, surface(name)) };
    awaited.set(caller, [...(awaited.get(caller) ?? []), agent.id]);
    const stopWaiting = () => {
      const all = awaited.get(caller)!;
      if (all.length === 1) awaited.delete(caller);
      else awaited.set(caller, all.toSpliced(all.indexOf(agent.id), 1));
    };
    return { agent, answer: () => agent.answerTo(item, surface(name)).finally(stopWaiting) };
  });
}

/** One turn of a new agent with no history, which then leaves memory. Resolves to its prose. */
export async function runOnce(ports: Ports, name: string, prompt: string, signal?: AbortSignal): Promise<string> {
  const { agents } = ports;
  const clock = monotonic(ports.clock);
  signal?.throwIfAborted();
  assertWithinLimits(ports, name);
  const { agent, answer } = speakTo(ports, () => agents.ephemeral(agents.definition(name)), {
    name: 'caller',
    text: prompt,
    waits: true,
  });
  const abort = () => agent.send({ type: 'abort' });
  let cancel: Cancel;
  const watch = () => {
    // A model that is still writing is active, and one that falls silent fails by itself.
    const idleAt =
      (agent.charts.phase === 'inferring' || agent.charts.state === 'starting' ? clock.now() : agent.activeAt) +
      RUN_IDLE_MS;
    if (clock.now() >= idleAt) abort();
    else cancel = clock.at(idleAt, watch);
  };
  watch();
  signal?.addEventListener('abort', abort);
  try {
    return await answer();
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    cancel!();
    signal?.removeEventListener('abort', abort);
    // Nothing may wake it again. If a publish of its own is still under way, it leaves as any idle agent does.
    agent.send({ type: 'pause' });
    if (agent.charts.idle) await agents.unload(agent);
  }
}
