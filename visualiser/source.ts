import type { JournalReader, Operator } from '../protocol/operator.ts';

/** What the visualiser reads: a host, a store or an exported log. It never changes any of them. */
export interface Source extends JournalReader, Partial<Pick<Operator, 'drafts' | 'draft' | 'status'>> {
  /** Whether the page should keep asking for new steps. The default is yes for all but a log, which has no `status`. */
  live?(): Promise<boolean>;
}
