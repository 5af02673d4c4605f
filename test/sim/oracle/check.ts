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
