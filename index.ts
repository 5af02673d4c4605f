export { createHost, type Host } from './actors/host.ts';
export { openStore, type OpenStore } from './actors/open-store.ts';
export { tool, type Tool, type ToolContext } from './actors/tools/tool.ts';
export { summarise, type CompactionJob, type Compactor } from './actors/runner/compaction.ts';
export { ConfigError, Refused, StoreError } from './protocol/errors.ts';
export { describe as describeConversation, type Conversation } from './protocol/conversation.ts';

export type { AgentOptions, HostOptions, ServerOptions } from './actors/options.ts';
export type { Clock } from './actors/clock.ts';
export type { Model } from './actors/models/model.ts';
export type { Effect, Outcome, Route } from './protocol/effects.ts';
export type { AgentEvent } from './protocol/events.ts';
export type { Step } from './protocol/journal.ts';
export type { Dial, Link, LinkListener } from './protocol/link.ts';
export type { Message, ModelFailure, Usage } from './protocol/messages.ts';
export type * from './protocol/operator.ts';
export type { Trace, TraceOf } from './protocol/traces.ts';
