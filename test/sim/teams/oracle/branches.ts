import type { Fail } from '../../oracle/check.ts';
import { tagsIn, type TeamRecord } from './record.ts';

const REWRITES = ['compact', 'mask', 'rewind'];
const ACTS = ['publish', 'run-tool', 'approval', 'start-turn', 'infer', 'draft'];
/** An item as a request shows it. */
const ITEM = /^\[(message|event)\] .*(?:\n>.*)*/gm;
/** The model's own prose is on a line of its own. */
const PROSE = /^\(w\d+\)$/gm;
/** The notice of an undo lists no more than this. */
const MAX_LISTED = 30;

/** The tags of the items that the model has been shown, and of what it has written. */
interface Branch {
  items: string[];
  written: string[];
}

/** One history, as a tree of turns. */
class Tree {
  head: string | null = null;
  branch: Branch = { items: [], written: [] };
  /** By turn: the one that it went on from, and the branch as it left it. */
  readonly turns = new Map<string | null, { parent?: string | null; branch: Branch }>([
    [null, { branch: this.branch }],
  ]);
  /** What it has posted, on any branch. */
  readonly posted: string[] = [];
  postedBeforeMove: string[] = [];
  /** A compaction, a placeholder or a rewind has taken something out, so a request may hold less. */
  isAbridged = false;

  add(items: string[], written: string[]): void {
    this.branch = { items: [...this.branch.items, ...items], written: [...this.branch.written, ...written] };
  }

  endTurn(turn: string): void {
    this.turns.set(turn, { parent: this.head, branch: this.branch });
    this.head = turn;
  }

  moveTo(turn: string | null): void {
    [this.head, this.branch, this.postedBeforeMove] = [turn, this.turns.get(turn).branch, [...this.posted]];
  }

  before(turn: string | null, count: number): string | null | undefined {
    return count === 0 ? turn : this.before(this.turns.get(turn)?.parent, count - 1);
  }
}

/** Each answered request holds exactly the items of its branch, once each, and tells what was posted on the others. */
export function checkBranches({ moments, texts, run: { log } }: TeamRecord, fail: Fail): void {
  const trees = new Map<string, Tree>();
  const rounds = new Map(log.flatMap((entry) => (entry.type === 'round' ? [[entry.id, entry]] : [])));
  for (const { step, shown } of moments) {
    const { agent, event, effects } = step;
    if (!trees.has(agent)) trees.set(agent, new Tree());
    const tree = trees.get(agent);
    const round = event.parts && rounds.get(event.usage.outputTokens);
    if (round) checkRequest(agent, round.answers, tree, fail);
    tree.add(
      shown.flatMap(({ text, isCounted }) => (isCounted ? [] : tagsIn(text))),
      round ? tagsIn(JSON.stringify(round.parts)) : event.call ? tagsIn(JSON.stringify(step.words)) : [],
    );
    if (event.type === 'checkout') tree.moveTo(event.turnId);

    for (const { type, turnId, job, outcome } of effects) {
      if (REWRITES.includes(type)) tree.isAbridged = true;
      if (type === 'settled' && outcome === 'delivered') tree.posted.push(...tagsIn(texts.get(job.segment)));
      if (type === 'turn-ended') tree.endTurn(turnId);
      if (event.type === 'checkout' && ACTS.includes(type)) fail(14, `an undo of ${agent} led to ${type}`);
    }
  }

  for (const { type, agent, count, turn, from, to } of log)
    if (type === 'moved' && to !== (turn ?? trees.get(agent).before(from, count)))
      fail(14, `${agent} was moved to another turn than was asked for`);
}

function checkRequest(
  agent: string,
  text: string,
  { branch, posted, postedBeforeMove, isAbridged }: Tree,
  fail: Fail,
): void {
  const left = [...branch.items];
  for (const tag of tagsIn(text.match(ITEM)?.join('\n'))) {
    if (left.includes(tag)) left.splice(left.indexOf(tag), 1);
    else fail(14, `a request of ${agent} holds ${tag}, twice or from another branch`);
  }
  if (isAbridged) return;
  if (left.length > 0) fail(14, `a request of ${agent} lacks ${left.join(', ')}`);
  for (const tag of text.match(PROSE) ?? [])
    if (!branch.written.includes(tag)) fail(14, `a request of ${agent} holds its words ${tag} from another branch`);
  const untold = postedBeforeMove.filter((tag) => !branch.written.includes(tag) && !text.includes(tag));
  if (untold.length > 0 && posted.length < MAX_LISTED)
    fail(14, `${agent} was not told that it had posted ${untold.join(', ')}`);
}
