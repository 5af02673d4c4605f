/** What admission needs of the host and of its agents. */
import type { Clock } from '../../../adapters/clock.ts';
import type { AgentConfig } from '../../../protocol/config.ts';
import type { Conversation } from '../../../protocol/conversation.ts';
import type { Model } from '../../../protocol/model.ts';
import type { Arrived, Item, NewItem } from '../../../protocol/records.ts';
import type { Store } from '../../../store/store.ts';

/** A configured agent that uses a server. */
export interface Listener {
  readonly name: string;
  readonly model: Model;
  readonly settings: Pick<AgentConfig, 'wake' | 'forks' | 'limits' | 'contextBudgetTokens'>;
}

/** What one request changes in one agent's inbox. `removed` are unread items that have been replaced or retracted. */
export interface InboxChange {
  items: NewItem[];
  removed: Item[];
  /** Called if the agent has a fault before it has stored the change. */
  lost: () => void;
}

/** One agent in memory. */
export interface Recipient {
  readonly id: string;
  readonly home: Conversation | null;
  newItemNumber(): number;
  /** An item, if no model has seen it. */
  unread(item: number): Item | undefined;
  rewrite(item: NewItem): void;
  admit(change: InboxChange): void;
}

export interface Recipients {
  listening(serverId: string): Listener[];
  /** Those that can take a message. Throws if some could later, and none can now. */
  available(listeners: Listener[]): Listener[];
  /** The agent that hears a conversation: with forks, the one that lives there. `agent` is absent after a fault. */
  hearing(listener: Listener, conversation: Conversation | null): Hearer;
  find(id: string): Recipient | undefined;
}

export interface Hearer<Agent = Recipient> {
  id: string;
  home: Conversation | null;
  agent: Agent | undefined;
}

export interface AdmissionPorts {
  store: Store;
  clock: Clock;
  recipients: Recipients;
  /** Throws unless new input can be taken. */
  assertAccepting(): void;
  /** Takes a message that answers an approval. `line` is to be posted back. */
  readAnswer(arrived: Arrived): { line?: string; isFromApprover: boolean } | undefined;
  /** Whether the server is being asked for the content of that deferred batch. */
  isRendering(subject: string, eventId: string | null): boolean;
}
