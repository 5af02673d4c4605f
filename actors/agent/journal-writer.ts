import { CHART_VERSION, type Charts } from '../../machines/charts.ts';
import type { ChartTransition, Transition } from '../../machines/transitions.ts';
import type { Step } from '../../protocol/journal.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import { LineReader } from '../../store/search/line-reader.ts';
import type { Store } from '../../store/store.ts';
import { Journal } from '../../store/tables/journal.ts';
import type { Mail } from './mail.ts';

const STEPS_PER_CHAPTER = 128;
/** A chapter expires whole, so it must be short beside the retention. */
const CHAPTERS_PER_RETENTION = 30;

/** Runs each of an agent's events through its charts, and journals it with all that it led to. */
export class JournalWriter {
  record: Pick<AgentRecord, 'seq' | 'turnSeq' | 'turns' | 'edited'>;
  readonly #journal: Journal;
  readonly #lines = new LineReader();
  #chapter: { id: string; seq: number; at: number } | undefined;

  constructor(
    private readonly agent: string,
    private charts: Charts,
    private readonly store: Store,
    private readonly retentionMs: number,
    { seq, turnSeq, turns, edited }: AgentRecord,
  ) {
    this.record = { seq, turnSeq, turns, edited };
    this.#journal = new Journal(store);
  }

  /** A chapter has one set of settings, so charts with others begin a new one. */
  continueWith(charts: Charts): void {
    this.charts = charts;
    this.#chapter = undefined;
  }

  /** Adds to `transitions`, if given, each event that a chart takes. */
  step({ event, words }: Mail, at: number, transitions: Transition[] | undefined): Step {
    const { agent, charts } = this;
    const { edited, ...record } = this.record;
    const seq = record.seq + 1;
    const checkpoint = this.#beginsChapter(seq, at)
      ? {
          chartVersion: CHART_VERSION,
          settings: charts.settings,
          snapshot: charts.snapshot(),
          ...(edited && { edited }),
        }
      : undefined;
    const watch = (transition: ChartTransition) =>
      transitions!.push({ agentName: agent, seq, timestamp: at, ...transition });
    const effects = charts.send(event, at, transitions && watch);
    const startsTurn = event.type === 'turn-start' && charts.turn?.id === event.turnId;
    this.record = startsTurn ? { seq, turnSeq: seq, turns: record.turns + 1 } : { ...record, seq };
    const step: Step = { agent, seq, at, checkpoint, event, effects, states: charts.states(), words };
    this.#journal.append(step, this.#chapter!.id, this.record.turnSeq);
    this.store.index.add(this.#chapter!.id, this.#lines.read(step));
    return step;
  }

  /** A chapter begins with a snapshot, so only where one is exact: when the agent is loaded, or between turns. */
  #beginsChapter(seq: number, at: number): boolean {
    const chapter = this.#chapter;
    const isOld =
      chapter &&
      (seq - chapter.seq >= STEPS_PER_CHAPTER || at - chapter.at > this.retentionMs / CHAPTERS_PER_RETENTION);
    if (chapter && (!isOld || this.charts.turn || this.charts.state === 'stopped')) return false;
    this.#chapter = { id: this.store.nextId(), seq, at };
    return true;
  }
}
