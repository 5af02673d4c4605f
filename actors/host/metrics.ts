import { Counter, Gauge, Histogram, Registry as Metrics } from 'prom-client';
import type { Clock } from '../../adapters/clock.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import type { Store } from '../../store/store.ts';
import { Drafts } from '../../store/tables/drafts.ts';
import { Spending } from '../agent/spending.ts';
import type { Outlets } from '../outlets.ts';
import type { Server } from '../servers/server.ts';
import { OpenQuestions } from './open-questions.ts';
import type { Registry } from './registry.ts';

export interface Measured {
  store: Store;
  clock: Clock;
  agents: Registry;
  servers: ReadonlyMap<string, Server>;
}

const COMMIT_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];
const SERVER_STATES = ['connecting', 'ready', 'down', 'closed'];

/** A host's figures, for Prometheus. Every label is a name from the config or a fixed word: a fork counts as its agent. */
export function createMetrics(outlets: Outlets): { type: string; read(host: Measured): Promise<string> } {
  const metrics = new Metrics();
  const named = (name: string, help: string, labelNames: string[]) => ({
    name: `sayso_${name}`,
    help,
    labelNames,
    registers: [metrics],
  });
  const counter = (name: string, help: string, ...labels: string[]) => new Counter(named(name, help, labels));
  const gauge = (name: string, help: string, ...labels: string[]) => new Gauge(named(name, help, labels));

  const turns = counter('turns_total', 'Turns that have ended.', 'agent', 'ending');
  const questions = counter('questions_total', 'Waits for an answer that have ended.', 'agent', 'outcome');
  const held = counter('drafts_total', 'Drafts that have been kept.', 'agent', 'reason');
  const commits = new Histogram({
    ...named('commit_seconds', 'The time to write a commit.', []),
    buckets: COMMIT_SECONDS,
  });
  outlets.commits$.subscribe((ms) => commits.observe(ms / 1000));
  outlets.tracesWithoutTokens$.subscribe((trace) => {
    if (trace.type === 'turn:ended') turns.inc({ agent: familyOf(trace.agentName), ending: trace.ending });
    if (trace.type === 'question:ended') questions.inc({ agent: familyOf(trace.agentName), outcome: trace.outcome });
    if (trace.type === 'prose:drafts-held')
      held.inc({ agent: familyOf(trace.agentName), reason: trace.reason }, trace.draftIds.length);
  });

  const openQuestions = new OpenQuestions(outlets);
  /** These are read afresh for each scrape. */
  const now = {
    waiting: gauge('waiting', 'Conversations in which someone waits for an answer.', 'agent'),
    longest: gauge('longest_wait_seconds', 'The age of the oldest of those waits.', 'agent'),
    drafts: gauge('open_drafts', 'Drafts that are held or unconfirmed.', 'agent'),
    tokens: counter('tokens_total', 'Tokens used. Input includes what was read from the cache.', 'agent', 'kind'),
    errors: counter('provider_errors_total', 'Requests to a model that have failed.', 'agent', 'model', 'kind'),
    failing: gauge('provider_failing', '1 from an error of the provider until a request succeeds.', 'agent', 'model'),
    servers: gauge('server_state', '1 for the state that a connector or server is in.', 'server', 'state'),
    loaded: gauge('agents_in_memory', 'Agents and forks that are in memory.'),
    memory: gauge('resident_memory_bytes', 'The memory that the process holds.'),
  };

  async function read({ store, clock, agents, servers }: Measured): Promise<string> {
    const open = await openQuestions.list(store);
    for (const metric of Object.values(now)) metric.reset();
    for (const { name: agent, models, providerErrors } of agents.definitions.values()) {
      const waits = open.filter((question) => familyOf(question.agent) === agent);
      now.waiting.set({ agent }, waits.length);
      now.longest.set({ agent }, waits.reduce((most, { since }) => Math.max(most, clock.now() - since), 0) / 1000);
      now.drafts.set({ agent }, new Drafts(store).countOpen(agent));
      const { usage } = new Spending(store, clock, agent, {});
      now.tokens.inc({ agent, kind: 'input' }, usage.inputTokens);
      now.tokens.inc({ agent, kind: 'output' }, usage.outputTokens);
      now.tokens.inc({ agent, kind: 'cache_read' }, usage.cacheReadTokens);
      for (const [at, { id: model }] of models.entries()) {
        for (const [kind, count] of Object.entries(providerErrors.counts[at]!))
          now.errors.inc({ agent, model, kind }, count);
        // A fallback may be the same model at another endpoint.
        now.failing.set(
          { agent, model },
          Number(models.some(({ id }, other) => id === model && providerErrors.standing[other])),
        );
      }
    }
    for (const { id: server, connector } of servers.values())
      for (const state of SERVER_STATES) now.servers.set({ server, state }, Number(connector.state === state));
    now.loaded.set(agents.loaded.length);
    now.memory.set(process.memoryUsage.rss());
    return metrics.metrics();
  }

  return { type: metrics.contentType, read };
}
