import { ERASED, ERASED_SUMMARY } from '../../../prompt/erased.ts';
import { conversationKey } from '../../../protocol/conversation.ts';
import type { Step } from '../../../protocol/journal.ts';
import type { AgentRecord } from '../../../protocol/records.ts';
import { References } from '../../../store/references.ts';
import type { Store } from '../../../store/store.ts';
import { AgentFile } from '../../../store/tables/agents.ts';
import { approvals, awaitedApprovals } from '../../../store/tables/approvals.ts';
import { Drafts } from '../../../store/tables/drafts.ts';
import { files } from '../../../store/tables/files.ts';
import { history } from '../../../store/tables/history.ts';
import { items } from '../../../store/tables/items.ts';
import { chapters, steps } from '../../../store/tables/journal.ts';
import { media } from '../../../store/tables/media.ts';
import { questions } from '../../../store/tables/questions.ts';
import { segments } from '../../../store/tables/segments.ts';
import { summaries } from '../../../store/tables/summaries.ts';
import type { ApprovalsByAgent } from './approvals-by-agent.ts';
import { HistoryErasure } from './history-erasure.ts';
import type { Marks } from './marks.ts';
import { recordWithout, segmentsFor } from './record-without.ts';

/** The next turn waits while the model summarises again, and each summary covers about a context budget of history. */
const MAX_SUMMARIES_REDONE = 4;
const STEPS_PER_COMMIT = 1000;

function stepWithout(step: Step, marks: Marks, erasure: HistoryErasure): Step {
  const { event, seq, words = {} } = step;
  // An item that was retracted is only in the journal.
  const admitted = event.type === 'admitted' ? event.items.filter((facts) => marks.owns(facts)) : [];
  // An operator's resend belongs to no turn.
  const isPrivate = erasure.isPrivateStep(seq) || ('job' in event && marks.isDirect(event.job.place));
  const kept = Object.entries(words).filter(([key]) => {
    if (!key.startsWith('item:')) return !isPrivate;
    const number = Number(key.slice('item:'.length));
    return !erasure.items.has(number) && !admitted.some(({ item }) => item === number);
  });
  return marks.without(kept.length < Object.keys(words).length ? { ...step, words: Object.fromEntries(kept) } : step);
}

/** Resolves to the chapters that it has changed. */
async function eraseFromJournal(store: Store, agent: string, marks: Marks, erasure: HistoryErasure): Promise<string[]> {
  const changed = new Set<string>();
  let staged = 0;
  for (const [, { id }] of await store.page(chapters.range(agent), Infinity)) {
    for await (const page of store.scan(steps.range(id))) {
      for (const [parts, step] of page) {
        const next = stepWithout(step, marks, erasure);
        if (next === step) continue;
        store.put(steps.key(...parts), next);
        changed.add(id);
        if (++staged % STEPS_PER_COMMIT === 0) await store.committed();
      }
    }
  }
  await store.committed();
  return [...changed];
}

/**
 * Deletes the summaries that were made with the entry `first` in view, as each builds on the one before. The history
 * then begins earlier, and is summarised again when it is next too long.
 */
function dropSummaries(
  store: Store,
  agent: string,
  record: AgentRecord['history'],
  all: number[],
  first: number,
  parents: ReadonlyMap<number, number>,
): AgentRecord['history'] {
  // The summaries of other branches stand for other turns.
  const branch = new Set([record.from]);
  // A call that is still running has a number, and no entry.
  for (let id = record.head; id > 0; id = parents.get(id) ?? id - 1) branch.add(id);
  const clean = all.findLast((from) => branch.has(from) && from <= Math.min(first, record.from));
  const tainted = all.filter((from) => from > first);
  for (const from of tainted) store.delete(summaries.key(agent, from));
  if (record.from <= first) return record;
  const gap = tainted.filter((from) => branch.has(from) && from <= record.from).at(-MAX_SUMMARIES_REDONE - 1);
  if (gap !== undefined) {
    const before = clean === undefined ? [] : [store.need(summaries.key(agent, clean))];
    store.put(summaries.key(agent, gap), [...before, ERASED_SUMMARY].join('\n\n'));
  }
  return { ...record, from: gap ?? clean ?? 1, verbatim: undefined, beforeTrial: undefined };
}

/**
 * Takes a person out of an agent or a fork that stays, and that must be out of memory. The journal goes first and the
 * rest in one commit, so that after a crash the history still tells what there is to erase. Gives the chapters that
 * it has changed.
 */
export async function eraseFromAgent(
  store: Store,
  agent: string,
  marks: Marks,
  approvalIds: ApprovalsByAgent,
  now: number,
): Promise<string[]> {
  const erasure = new HistoryErasure(marks);
  await store.committed();
  for await (const page of store.scan(items.range(agent)))
    for (const [[, at], item] of page) erasure.readItem(at, item);
  const parents = new Map<number, number>();
  for await (const page of store.scan(history.range(agent))) {
    for (const [[, at], entry] of page) {
      erasure.readEntry(at, entry);
      parents.set(at, entry.parent);
    }
  }

  const changed = await eraseFromJournal(store, agent, marks, erasure);

  const summarised: number[] = [];
  for await (const page of store.scan(summaries.range(agent))) for (const [[, from]] of page) summarised.push(from);
  const asked = await store.page(questions.range(agent), Infinity);
  const drafts = new Drafts(store);
  const erasedDrafts = (await drafts.list({ agent, all: true, limit: Infinity }, true)).filter(({ place, text }) =>
    place ? marks.isDirect(place) : erasure.texts.some((erased) => erased.includes(text)),
  );

  const calls = (await approvalIds.of(agent)).flatMap((id) => store.get(approvals.key(id)) ?? []);
  const theirCalls = calls
    .filter(({ people, conversation }) => marks.isDirect(conversation) || marks.isOnlyFor(people))
    .map(({ id }) => id);

  const file = new AgentFile(store, agent);
  const record = file.read();
  if (!record) return changed;
  const placeOf = (item: number) => store.need(items.key(agent, item)).facts.conversation;
  const next = recordWithout(record, marks, erasure, new Set(erasedDrafts.map(({ id }) => id)), placeOf);
  const stillAsked = new Set(next.charts.questions?.map(({ conversation }) => conversationKey(conversation)));
  store.atomically(() => {
    for (const [at, item] of [...erasure.items, ...erasure.sharedNotes]) store.put(items.key(agent, at), item);
    for (const [at, entry] of erasure.entries) store.put(history.key(agent, at), entry);
    for (const id of erasure.media) store.delete(media.key(agent, id));
    for (const id of erasure.files) store.delete(files.key(agent, id));
    for (const id of segmentsFor(record, marks)) store.put(segments.key(agent, id), ERASED);
    for (const [parts, row] of asked)
      store.put(questions.key(...parts), stillAsked.has(parts[1]) ? marks.without(row) : undefined);
    // Each stays as a closed draft, since notices and other drafts may name it.
    for (const { id, reason, createdAt } of erasedDrafts)
      drafts.save({ id, agent, reason, createdAt, text: ERASED, state: 'dismissed', doubts: 0, updatedAt: now });
    for (const call of calls)
      store.put(approvals.key(call.id), theirCalls.includes(call.id) ? undefined : marks.without(call));
    for (const id of theirCalls) store.delete(awaitedApprovals.key(id));
    const charts = {
      ...next.charts,
      calls: next.charts.calls?.filter(({ approval = '' }) => !theirCalls.includes(approval)),
    };
    const rewound = {
      ...next,
      charts,
      history: dropSummaries(store, agent, next.history, summarised, erasure.first, parents),
    };
    file.save(new References(store, agent).afterGap(rewound, next.history.from));
    file.flush();
  });
  await store.committed();
  return changed;
}
