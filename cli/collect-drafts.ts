import type { Draft, DraftQuery, Operator } from '../protocol/operator.ts';

const PAGE = 500;

/** Asks in pages, so that a running host is never stalled by one huge answer. */
export async function collectDrafts(operator: Operator, query: DraftQuery, limit: number): Promise<Draft[]> {
  const drafts: Draft[] = [];
  while (drafts.length < limit) {
    const before = drafts.at(-1)?.id ?? query.before;
    const page = await operator.drafts({ ...query, before, limit: Math.min(PAGE, limit - drafts.length) });
    if (page.length === 0) break;
    drafts.push(...page);
  }
  return drafts;
}
