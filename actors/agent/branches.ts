import { undoNotice } from '../../prompt/undo-notice.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { history as entries } from '../../store/tables/history.ts';
import { summaries } from '../../store/tables/summaries.ts';
import { turns, type TurnRow } from '../../store/tables/turns.ts';
import type { Briefing } from './briefing.ts';
import type { History } from './history.ts';

const EMPTY: TurnRow['history'] = { head: 0, from: 1, next: 1 };

const viewOf = ({ head, from, next, verbatim }: AgentRecord['history']) => ({ head, from, next, verbatim });

interface Ports {
  agent: string;
  store: Pick<Store, 'get' | 'put'>;
  history: Pick<History, 'record' | 'moveTo' | 'noteSend'>;
  briefing: Pick<Briefing, 'add' | 'leaveLastTurn'>;
  now(): number;
}

/** Keeps where each turn left the history, so that the operator can take it back there. */
export class Branches {
  constructor(private readonly ports: Ports) {}

  /** The row of the turn that the next one goes on from. */
  get head(): number {
    return this.ports.history.record.turn ?? 0;
  }

  /** Format 1 did not record its turns, so all of them together are the point before the first. */
  turnStarting(): void {
    const { agent, store, history } = this.ports;
    if (history.record.turn !== undefined || history.record.next === 1) return;
    store.put(turns.key(agent, 0), { id: '', at: this.ports.now(), parent: 0, history: viewOf(history.record) });
  }

  turnEnded(id: string, seq: number): void {
    const { agent, store, history } = this.ports;
    store.put(turns.key(agent, seq), { id, at: this.ports.now(), parent: this.head, history: viewOf(history.record) });
    history.record = { ...history.record, turn: seq };
  }

  /** What the model saw at the end of a turn. Undefined if that was not recorded. */
  viewAt(turn: number): TurnRow['history'] | undefined {
    const { agent, store, history } = this.ports;
    const isFormat1 = (history.record.sendsFrom ?? 1) > 1;
    const view = store.get(turns.key(agent, turn))?.history ?? (turn === 0 && !isFormat1 ? EMPTY : undefined);
    const hasSummary = (from: number) => store.get(summaries.key(agent, from)) !== undefined;
    if (!view || view.from === 1 || hasSummary(view.from)) return view;
    // An erasure has deleted its summary. The entries that it stood for have been erased in place.
    let from = view.head;
    while (from > 1 && !hasSummary(from)) from = store.get(entries.key(agent, from))?.parent ?? 0;
    return { ...view, from: Math.max(from, 1), verbatim: undefined };
  }

  /**
   * Moves the history to the end of a turn, and tells the model of every send made since. Earlier sends on abandoned
   * branches need no mention: the notice of that undo is still in the history.
   */
  moveTo(turn: number, seq: number): void {
    const { agent, store, history, briefing } = this.ports;
    const view = this.viewAt(turn)!;
    const sends = new Map<string, string | undefined>();
    let hidesTurns = false;
    const failedSince: string[] = [];
    for (let id = view.next; id < history.record.next; id++) {
      const entry = store.get(entries.key(agent, id));
      hidesTurns ||= entry?.role === 'user';
      if (entry?.role !== 'send') continue;
      if (entry.what === undefined && !sends.has(entry.send)) failedSince.push(entry.send);
      sends.set(entry.send, entry.what);
    }
    history.moveTo(view, turn);
    // A post of that turn may have failed after its end, which a rewind must know.
    for (const send of failedSince) history.noteSend(send, undefined, seq);
    briefing.leaveLastTurn();
    if (hidesTurns) briefing.add(undoNotice([...sends.values()].filter((what) => what !== undefined)));
  }
}
