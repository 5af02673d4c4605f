/**
 * Each piece of text carries a unique tag. The oracle reads the journal for the order of events, takes what each message
 * and round held from the script, and works out each segment's fate by its own model of the rules. Only the check of
 * replay runs the product's code.
 *
 * It takes the host's word for:
 * - which timers were due, how a turn or a tool call ended, and what an edit inherits;
 * - whether a fork has claimed a conversation, and whether a redeclared channel is routable when a route is chosen;
 * - whether a message in a thread addresses the agent, when it races a receipt or a second author;
 * - whether an `allow` or `disallow` that a fault cut short took effect;
 * - which messages a request has no room for, and which waiting conversations a follow-up names;
 * - whether a turn whose last prose a send silenced has run another tool since, and so earns a follow-up;
 * - whether it has given up on a conversation that has no channel to apologise in.
 *
 * No script has real LevelDB, transports or Python, images, files, `replyTo`, bots, `limits`, `maxConcurrent`,
 * `fallbackModels`, repeated calls, channel history, invitations, changes of grants or config, or `forget`.
 */
import type { Observations } from '../observations.ts';
import { checkFates, checkShown } from './fates.ts';
import { Ledger } from './ledger.ts';
import { checkReplay } from './replay.ts';
import { checkRequests, checkRest } from './requests.ts';
import { checkStreams } from './streams.ts';

export const INVARIANTS = {
  1: 'Withheld words reach nobody',
  2: 'Words are posted once, and only where the rules allow',
  3: 'Every segment and every acknowledged message has its fate',
  4: 'Chunks follow confirmed publishes, and every stream is completed',
  5: 'Requests are well formed, and the host comes to rest',
  6: 'The journal replays',
  7: 'Conversations, strangers and guarded tools are kept apart',
  8: 'Nobody is left waiting',
  9: 'Parts arrive whole, keys settle doubts, and a wait holds up no other channel',
  10: 'A call that needs approval runs only once approved, once, and as it was shown',
  11: 'Each message between agents is delivered once, and a chain ends at 16',
  12: 'Each schedule that falls due wakes its conversation once',
  13: 'Tuned-out chatter goes to a side agent, and is summarised',
  14: 'A request holds its own branch of the history, and an undo repeats nothing',
};

export interface Violation {
  invariant: keyof typeof INVARIANTS;
  detail: string;
}

export type Fail = (invariant: Violation['invariant'], detail: string) => void;

/** All that a run did against the promises. The first is the likeliest cause of the rest. */
export async function check(run: Observations): Promise<Violation[]> {
  const violations: Violation[] = [];
  const fail: Fail = (invariant, detail) => void violations.push({ invariant, detail });
  checkRest(run, fail);
  try {
    const ledger = new Ledger(run, fail);
    checkFates(run, ledger, fail);
    checkShown(run, ledger, fail);
    checkStreams(run, fail);
    checkRequests(run, ledger, fail);
  } catch (error) {
    fail(3, `the record cannot be followed: ${error.stack}`);
  }
  await checkReplay(run, fail);
  return violations;
}
