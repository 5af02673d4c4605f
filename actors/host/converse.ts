/** Talking to an agent from the host's own process. */
import { surface, type Conversation } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import { Intake } from '../servers/admission/intake.ts';
import { readSurfaceInput } from '../servers/admission/read-inbound.ts';
import type { Cancel } from '../../adapters/clock.ts';
import type { Runner } from '../agent/agent.ts';
import type { World } from '../world.ts';

const RUN_IDLE_MS = 15 * 60_000;

/** Admits a text from a local surface. `answer` must be called at once, if at all. */
export function speakTo(
  world: World,
  runnerFor: (surface: Conversation) => Runner,
  name: string,
  text: string,
): () => Promise<string> {
  if (typeof text !== 'string' || text.trim() === '') throw new Refused('The text must not be blank.');
  const arrived = readSurfaceInput(name, text, `local-${world.store.nextId()}`, world.clock.now());
  const runner = runnerFor(surface(name));
  const intake = new Intake(world);
  const { item } = intake.add(runner, arrived, { behavior: 'wake', rule: 'addressed' });
  intake.tellAgents();
  return () => runner.askers.wait(item, surface(name));
}

/** One turn of a new agent with no history, which then leaves memory. Resolves to its prose. */
export async function runOnce(world: World, agent: string, prompt: string, signal?: AbortSignal): Promise<string> {
  const { agents, clock } = world;
  signal?.throwIfAborted();
  let runner!: Runner;
  const answer = speakTo(world, () => (runner = agents.ephemeral(agents.definition(agent))), 'caller', prompt);
  const abort = () => runner.send({ type: 'abort' });
  let cancel: Cancel;
  const watch = () => {
    // A model that is still writing is active, and one that falls silent fails by itself.
    const idleAt = (runner.charts.phase === 'inferring' ? clock.now() : runner.activeAt) + RUN_IDLE_MS;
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
    runner.send({ type: 'pause' });
    if (runner.charts.idle) await agents.unload(runner);
  }
}
