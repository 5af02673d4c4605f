import type { LogHeader } from '../protocol/journal.ts';
import type { JournalReader, Operator } from '../protocol/operator.ts';
import type { ChatReader } from '../protocol/search.ts';

/** What the visualiser reads: a host, a store or an exported log. It never changes any of them. */
export interface Source
  extends
    JournalReader,
    Partial<Pick<Operator, 'drafts' | 'draft' | 'status' | 'conversations' | 'approvals' | 'schedules'>>,
    Partial<ChatReader> {
  /** Only a log has one. */
  header?: LogHeader;
  /** Whether a host is running on it. The page asks all the time. The default is yes for all that have a `status`. */
  live?(): Promise<boolean>;
}
