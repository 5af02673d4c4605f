import type { Inspect } from '../machines/run-chart.ts';
import type { Step } from '../protocol/journal.ts';
import type { AgentTrace, HostTrace } from '../protocol/traces.ts';
import type { Drafts } from '../store/drafts.ts';
import type { Journal } from '../store/journal.ts';
import type { Store } from '../store/store.ts';
import type { Renderer } from './servers/admission/renderer.ts';
import type { Agents } from './host/registry.ts';
import type { Clock } from '../adapters/clock.ts';
import type { MakeInterpreter } from './agent/scripts.ts';
import type { Server } from './servers/server.ts';

/** What a running host shares with its parts. */
export interface World {
  readonly store: Store;
  readonly journal: Journal;
  readonly drafts: Drafts;
  readonly clock: Clock;
  readonly servers: ReadonlyMap<string, Server>;
  readonly agents: Agents;
  readonly renderer: Renderer;
  readonly inspect: Inspect;
  readonly interpreter: MakeInterpreter | undefined;
  readonly retentionMs: number;
  /** False when a command has opened a stopped store: agents then keep their wakes, and no model is called. */
  readonly attended: boolean;
  /** Throws unless new input can be taken. */
  assertAccepting(): void;
  trace(trace: HostTrace): void;
  traceAgent(agentName: string, trace: AgentTrace): void;
  /** As `traceAgent`, for the one trace that comes by the thousand. */
  traceTokens(agentName: string, inferenceId: string, text: string): void;
  /** A step is on disk. */
  stepped(step: Step): void;
  /** A bug has left an agent's memory in doubt, so everything is rebuilt from the store. */
  fault(error: unknown): void;
}
