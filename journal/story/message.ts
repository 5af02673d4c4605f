import type { EffectOf, GateDecision } from '../../protocol/effects.ts';
import type { ItemFacts } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { Moment, TurnStory } from './story.ts';

/** What became of one message, for one agent. It is plain JSON. */
export interface MessageStory {
  agent: string;
  messageId: string;
  /** The start of what it said. */
  text?: string;
  /** Its conversation, its addressing, and the gate's rule. */
  facts: ItemFacts;
  /** `agentState` is the agent chart's state once it had arrived. */
  arrived: Moment & { agentState: string };
  decision: GateDecision;
  reading:
    | (Moment & { state: 'shown'; midTurn: boolean })
    | (Moment & { state: 'withdrawn' | 'counted' | 'left' })
    | { state: 'unread'; agentState: string; until?: number; running?: boolean };
  /** The turn that was shown it, and then those that carried that one on. */
  turns: TurnStory[];
  /** Still more turns carried it on. */
  more: boolean;
  /** Whether its sender was answered, or still waits. Only a person's addressed message is a question. */
  question?: Pick<EffectOf<'question'>, 'state' | 'limit' | 'detail'> & {
    apologies: { line: 'delayed' | 'failed'; outcome: EffectOf<'settled'>['outcome'] }[];
  };
  /** The turns' drafts as they are now. Only a store knows that: a file does not. */
  drafts?: Draft[];
}

export const withdrawsItem = ({ event }: Step, item: number): boolean =>
  event.type === 'admitted' && event.removed?.includes(item) === true;
