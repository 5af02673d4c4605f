/**
 * This oracle takes the host's word for a resident's route, for which items address an agent and were shown, and for how
 * a call ended. After a compaction or a rewind it checks only that a request holds no message too many. Team scripts
 * have no buttons, `host.ask` inside a tool, chain's people, daylight saving, reloads or `forget`.
 */
import type { Observations } from '../../observations.ts';
import type { Fail, Violation } from '../../oracle/check.ts';
import { checkReplay } from '../../oracle/replay.ts';
import { checkRest } from '../../oracle/requests.ts';
import { checkApprovals } from './approvals.ts';
import { checkBranches } from './branches.ts';
import { checkChains } from './chains.ts';
import { checkMessages } from './messages.ts';
import { checkSchedules } from './schedules.ts';
import { tagsIn, TeamRecord } from './record.ts';
import { checkTuneOuts } from './tune-out.ts';

/** All that a run of a team script did against the promises. */
export async function checkTeam(run: Observations): Promise<Violation[]> {
  const violations: Violation[] = [];
  const fail: Fail = (invariant, detail) => void violations.push({ invariant, detail });
  checkRest(run, fail);
  try {
    const record = new TeamRecord(run);
    checkNothingRepeats(record, fail);
    checkApprovals(record, checkChains(record, checkMessages(record, fail), fail), fail);
    checkSchedules(record, fail);
    checkTuneOuts(record, fail);
    checkBranches(record, fail);
  } catch (error) {
    fail(3, `the record cannot be followed: ${error.stack}`);
  }
  await checkReplay(run, fail);
  return violations;
}

/** No team script resends, so nothing may be posted twice. Each note wakes its agent with no nudge. */
function checkNothingRepeats({ run, items, rest }: TeamRecord, fail: Fail): void {
  const seen = new Set<string>();
  const isRepeat = (key: string) => seen.has(key) || !seen.add(key);
  for (const { type, agent, posted, text, fault } of run.log) {
    if (fault) fail(5, `a request of ${agent} is malformed: ${fault}`);
    for (const tag of type === 'publish' && posted ? tagsIn(text) : [])
      if (isRepeat(tag)) fail(2, `${tag} was posted again`);
  }
  for (const { agent, id, isNote, index, shown } of items) {
    if (isRepeat(`${agent.split('/')[0]} ${id}`)) fail(3, `${agent} was given ${id} again`);
    if (isNote && index < rest && !(shown < rest)) fail(3, `the note ${id} never woke ${agent}`);
  }
}
