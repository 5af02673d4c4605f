import type { EventOf } from '../../protocol/events.ts';
import type { AgentData, ChartSettings } from '../../protocol/snapshot.ts';
import type { Change } from '../chart.ts';
import type { Signal, TurnOutcome } from '../signals.ts';

export type Agent = AgentData & { settings: ChartSettings };

export type AgentChartEvent =
  | EventOf<'bounces-settled' | 'nudge' | 'pause' | 'resume' | 'unstick' | 'stop' | 'restored' | 'server-back'>
  | EventOf<'caller-told'>
  | EventOf<'limit-reached' | 'publish-requested' | 'tool-called' | 'script-started' | 'script-woke' | 'script-ended'>
  | EventOf<'checkout'>
  | (EventOf<'admitted' | 'turn-start' | 'deadline'> & { at: number })
  | { type: 'items-shown' }
  | ({ type: 'turn-over'; at: number } & TurnOutcome)
  | ({ type: 'carry-on' } & Omit<Extract<Signal, { signal: 'carry-on' }>, 'signal'>);

export type On<Type extends AgentChartEvent['type']> = Extract<AgentChartEvent, { type: Type }>;
export type AgentChange = Change<Agent, AgentChartEvent>;
