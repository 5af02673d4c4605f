import { familyOf } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Carried, DraftFacts, Job } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { ContentBlock } from '../../protocol/mcpl.ts';
import { addUsage, NO_USAGE, type Usage } from '../../protocol/messages.ts';
import type { AgentRecord, HistoryEntry, NewItem } from '../../protocol/records.ts';
import type { LiveDraft } from '../../protocol/snapshot.ts';
import { digest } from '../digest.ts';
import type { Database } from '../open-level.ts';
import type { Key } from '../table.ts';
import { agents } from '../tables/agents.ts';
import { botRuns } from '../tables/bot-runs.ts';
import { channels } from '../tables/channels.ts';
import { choices } from '../tables/choices.ts';
import { cursors } from '../tables/cursors.ts';
import { doubts, draftCounts, draftIndex, drafts } from '../tables/drafts.ts';
import { due } from '../tables/due.ts';
import { forgetting } from '../tables/forgetting.ts';
import { history } from '../tables/history.ts';
import { homes } from '../tables/homes.ts';
import { identity } from '../tables/identity.ts';
import { items } from '../tables/items.ts';
import { chapters, mentions, showings, steps } from '../tables/journal.ts';
import { media, takeMedia } from '../tables/media.ts';
import { owed } from '../tables/owed.ts';
import { pauses } from '../tables/pauses.ts';
import { unindexed } from '../tables/search.ts';
import { seen } from '../tables/seen.ts';
import { segments } from '../tables/segments.ts';
import { servers } from '../tables/servers.ts';
import { spend } from '../tables/spend.ts';
import { subjects } from '../tables/subjects.ts';
import { summaries } from '../tables/summaries.ts';

const END = '\x1f';

type OldRecord = Omit<AgentRecord, 'history'> & {
  history: { from: number; next: number };
  charts: { agent: { botRuns?: { conversation: Conversation; turns: number }[] } };
  segments: string[];
  bounces: string[];
};
type OldEntry = HistoryEntry & { hidden?: true };

/** A segment's text, with what is now its job's `carries`. */
interface OldWords {
  text: string;
  draft?: { id: string; whole: boolean; confirmDuplicate?: true };
  objection?: string;
  hollow?: 'all' | 'part';
}

const numbered = (table: string, agent: string, number: number) =>
  [table, agent, String(number).padStart(12, '0')].join(END);
const parse = <Value = string>(json = '') => JSON.parse(json) as Value;

/** The new key of each row whose value stays as it is. */
const MOVED: Record<string, (parts: string[]) => string> = {
  pause: ([family]) => pauses.key(family!),
  forgetting: ([family]) => forgetting.key(family!),
  summary: ([agent, from]) => summaries.key(agent!, Number(from)),
  shown: ([agent, through]) => showings.key(agent!, Number(through)),
  mention: ([id, agent, item]) => mentions.key(parse(id), agent!, Number(item)),
  draft: ([id]) => drafts.key(id!),
  drafts: ([scope, which, id]) => (which === 'count' ? draftCounts.key(scope!) : draftIndex.key(scope!, which!, id!)),
  doubt: ([agent, text]) => doubts.key(agent!, text!),
  seen: ([json]) => {
    const [serverId, channelId, kind, id] = parse<[string, string | null, string, string]>(json);
    return seen.key(serverId, channelId ?? '', kind, id);
  },
  subject: ([json]) => subjects.key(...parse<[string, string, string, string]>(json)),
  home: ([conversation]) => homes.key(conversation!),
  server: ([id]) => servers.key(parse(id)),
  cursor: ([id]) => cursors.key(parse(id)),
  channel: ([serverId, channelId]) => channels.key(parse(serverId), parse(channelId)),
  choice: ([json]) => choices.key(...parse<[string, string]>(json)),
  owed: ([serverId, streamId, channelId]) => owed.key(parse(serverId), streamId!, parse(channelId)),
};

/** Turns each row of format 1 into the rows that take its place. It must be given them in the order of their keys. */
export class Format1Rows {
  /** Of each configured agent with its forks, so far. */
  readonly #usage = new Map<string, Usage>();
  #chapter: { agent: string; id: string } | undefined;

  constructor(
    private readonly db: Database,
    private readonly put: <Value>(key: Key<Value>, value: NoInfer<Value>) => void,
  ) {}

  async convert(key: string, text: string): Promise<void> {
    const [table = '', ...parts] = key.split(END);
    const [agent = '', second = ''] = parts;
    const keepMedia = (id: string, data: string) => this.put(media.key(agent, id), data);
    switch (table) {
      case 'meta': {
        const { name, freeId } = parse<{ name: string; freeId: number }>(text);
        return this.put(identity.key(), { name, freeId });
      }
      case 'agent': {
        const record = await this.#record(agent, parse(text));
        const usage = addUsage(this.#usage.get(familyOf(agent)) ?? NO_USAGE, record.usage);
        this.#usage.set(familyOf(agent), usage);
        this.put(spend.key(familyOf(agent)), { usage, since: 0, tokens: 0 });
        return this.put(agents.key(agent), record);
      }
      case 'due':
        return this.put(due.key(agent), { at: parse<number>(text), inMemory: parse<number>(text) === 0 });
      case 'item': {
        const item = parse<NewItem>(text);
        const content = takeMedia(item.content, `item${Number(second)}`, keepMedia);
        return this.put(items.key(agent, Number(second)), { ...item, content });
      }
      case 'history': {
        const { hidden, ...entry } = parse<OldEntry>(text);
        const id = Number(second);
        if (entry.role === 'tool')
          Object.assign(entry, { content: takeMedia(entry.content as ContentBlock[], `entry${id}`, keepMedia) });
        const parent = hidden ? id - 1 : await this.#visibleUpTo(agent, id - 1);
        return this.put(history.key(agent, id), { ...entry, parent });
      }
      case 'words':
        return this.put(segments.key(agent, second), parse<OldWords>(text).text);
      case 'step':
        return this.#step(parse(text));
      case 'cut':
        return;
      default:
        if (!MOVED[table]) throw new Error(`it has a row that format 1 does not know, in "${table}"`);
        return this.put(MOVED[table](parts) as Key<unknown>, parse(text));
    }
  }

  async #step(step: Step): Promise<void> {
    const { agent, seq, at } = step;
    // Steps with no `cut` row before them had expired, and a crash had kept them from being deleted.
    if (step.checkpoint && (await this.#get(numbered('cut', agent, seq)))) {
      this.#chapter = { agent, id: `-${at}-${digest(agent).slice(0, 16)}-${seq}` };
      this.put(chapters.key(agent, seq), { id: this.#chapter.id, at });
      this.put(unindexed.key(this.#chapter.id, 0), [{ chapter: this.#chapter.id, from: seq }]);
    }
    if (this.#chapter?.agent === agent) this.put(steps.key(this.#chapter.id, seq), step);
  }

  /** The last entry up to `id` that no rewind has hidden. A call that has no result yet has a number, and no entry. */
  async #visibleUpTo(agent: string, id: number): Promise<number> {
    while ((await this.#get<OldEntry>(numbered('history', agent, id)))?.hidden) id--;
    return id;
  }

  async #record(agent: string, { segments, bounces, ...old }: OldRecord): Promise<AgentRecord> {
    const live = new Map<string, LiveDraft>();
    const withIncluded = async (id: string | null | undefined): Promise<LiveDraft[]> => {
      const draft = id ? await this.#get<DraftFacts>(`draft${END}${id}`) : undefined;
      if (!draft) return [];
      const { state, doubts, includes } = draft;
      if (!live.has(draft.id)) live.set(draft.id, { id: draft.id, state, doubts, includes, claims: [], bounce: false });
      return [live.get(draft.id)!, ...(await withIncluded(includes))];
    };
    for (const id of bounces) for (const draft of (await withIncluded(id)).slice(0, 1)) draft.bounce = true;
    for (const job of old.charts.deliveries.flatMap(({ queue }) => queue)) {
      job.carries = await this.#carried(agent, job);
      for (const { claims } of await withIncluded(job.carries?.draftId))
        if (!job.carries?.busy) claims.push(job.segment);
    }

    for (const { conversation, turns } of old.charts.agent.botRuns ?? [])
      this.put(botRuns.key(familyOf(agent), conversation.serverId, conversation.channelId), { answers: turns });
    delete old.charts.agent.botRuns;

    const { from, next } = old.history;
    const round = old.charts.turn?.round;
    return {
      ...old,
      history: { from, next, head: await this.#visibleUpTo(agent, next - 1), sendsFrom: next },
      charts: {
        ...old.charts,
        drafts: [...live.keys()].sort().map((id) => live.get(id)!),
        calls: round?.calls.map(({ callId }) => ({ roundId: round.id, callId })),
      },
    };
  }

  async #carried(agent: string, { segment }: Job): Promise<Carried | undefined> {
    const { draft, objection, hollow } = (await this.#get<OldWords>(['words', agent, segment].join(END))) ?? {};
    if (hollow) return { draftId: null, whole: hollow === 'all' };
    const busy = objection === undefined ? undefined : true;
    return draft && { draftId: draft.id, whole: draft.whole, confirmDuplicate: draft.confirmDuplicate, busy };
  }

  async #get<Value>(key: string): Promise<Value | undefined> {
    const text = await this.db.get(key);
    return text === undefined ? undefined : parse<Value>(text);
  }
}
