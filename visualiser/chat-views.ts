/** The part of the page's API that deals in conversations. All of it is plain JSON. */
import type { Conversation } from '../protocol/conversation.ts';
import type { Approval } from '../protocol/operator.ts';
import type { Schedule } from '../protocol/schedule.ts';
import type { AgentLink, Chat, ChatPage, Entry, Page } from '../protocol/search.ts';

export interface StepAddress {
  agent: string;
  seq: number;
}

export interface EntryView extends Entry {
  /** The configured agent, of which `agent` may be a fork. */
  family: string;
  /** Its conversation's label. */
  where?: string;
  /** The step to see it at. */
  step?: number;
  /** A log keeps only so many characters, and they are all used. */
  cutAt?: number;
  /** In a chat, what resends and what dismisses its open draft. */
  commands?: string[];
}

export interface ChatView extends Chat {
  label: string;
  waiting: (Chat['waiting'][number] & { name: string; family: string })[];
}

export interface LinkView extends AgentLink {
  message: EntryView;
}

export interface ApprovalView extends Omit<Approval, 'input'> {
  family: string;
  where: string;
  /** As its approvers are shown it. */
  input: string;
}

export interface ScheduleView extends Schedule {
  where?: string;
}

interface Paged {
  cursor?: string;
  limit: number;
}

export interface ChatApi {
  chats(ask: Paged): Promise<Page<ChatView>>;
  chat(
    ask: Paged & { conversation: Conversation; near?: number },
  ): Promise<Page<EntryView> & Pick<ChatPage, 'hasLater'>>;
  search(ask: Paged & { query: string }): Promise<Page<EntryView>>;
  links(ask: Paged): Promise<Page<LinkView>>;
  /** The asking side of a link, given the `channelId`, time and text of its message. */
  asker(ask: { from: string; channelId: string; at: number; text?: string }): Promise<StepAddress>;
  /** Those that wait. A log has none to list, and no schedules. */
  approvals(ask: object): Promise<ApprovalView[]>;
  schedules(ask: Paged): Promise<Page<ScheduleView>>;
}
