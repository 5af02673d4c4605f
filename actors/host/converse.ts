/** Talking to an agent from the host's own process. */
import { monotonic, type Cancel, type Clock } from '../../adapters/clock.ts';
import { surface, type Conversation } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { Store } from '../../store/store.ts';
import type { Agent } from '../agent/agent.ts';
import { Spending } from '../agent/spending.ts';
import { Intake } from '../servers/admission/intake.ts';
import type { Hearer } from '../servers/admission/ports.ts';
import { readSurfaceInput } from '../servers/admission/read-inbound.ts';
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

/** Admits a text from a local surface. `answer` must be called at once, if at all. */
export function speakTo(
  { store, clock, agents }: Ports,
  hearerOf: (surface: Conversation) => Hearer<Agent>,
  name: string,
  text: string,
): { agent: Agent; answer: () => Promise<string> } {
  if (typeof text !== 'string' || text.trim() === '') throw new Refused('The text must not be blank.');
  const arrived = readSurfaceInput(name, text, `local-${store.nextId()}`, clock.now());
  const { agent, ...hearer } = hearerOf(surface(name));
  if (!agent) throw agents.unavailable(hearer.id);
  const intake = new Intake({ store, recipients: agents });
  const { item } = intake.add({ ...hearer, agent }, arrived, { behavior: 'wake', rule: 'addressed' })!;
  intake.tellAgents();
  return { agent, answer: () => agent.answerTo(item, surface(name)) };
}

/** One turn of a new agent with no history, which then leaves memory. Resolves to its prose. */
export async function runOnce(ports: Ports, name: string, prompt: string, signal?: AbortSignal): Promise<string> {
  const { agents } = ports;
  const clock = monotonic(ports.clock);
  signal?.throwIfAborted();
  assertWithinLimits(ports, name);
  const { agent, answer } = speakTo(ports, () => agents.ephemeral(agents.definition(name)), 'caller', prompt);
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
