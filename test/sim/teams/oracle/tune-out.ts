import type { Fail } from '../../oracle/check.ts';
import { channelOf } from '../../script.ts';
import { familyOf, isSideAgent, type Item, type TeamRecord } from './record.ts';

/** While a channel is tuned out its chatter goes to a side agent and nothing else does, and a summary is asked for in time. */
export function checkTuneOuts(record: TeamRecord, fail: Fail): void {
  const calls = record
    .callsOf('tune_out')
    .filter(({ outcome }) => outcome === 'ok')
    .sort((a, b) => a.index - b.index);
  for (const item of record.items.filter(({ isNote }) => !isNote)) {
    const { agent, place, text, isAddressed, isOverheard, at, index } = item;
    // It may be a follow-up that addresses the resident, which its overheard copy does not say.
    if (isOverheard && place.includes('~')) continue;
    const own = calls.filter(
      (call) => call.agent === familyOf(agent) && `chat/${call.input.channelId}` === channelOf(place),
    );
    if (own.some((call) => record.areTogether(call.index, index))) continue;
    const last = own.findLast((call) => call.index < index);
    const until = last?.input.action === 'start' ? last.at + last.input.seconds * 1000 : 0;
    const isTunedOut = at < until && !isAddressed;
    if (isSideAgent(agent) !== isTunedOut)
      fail(13, `${text.split(' ')[0]} was ${isTunedOut ? '' : 'not '}tuned out, and reached ${agent}`);
    else if (isTunedOut)
      checkSummarised(
        record,
        item,
        own.filter((call) => call.index >= last.index),
        fail,
      );
  }
}

/** `calls` are the one that tuned it out and all later ones, each of which sets the time of the next summary anew. */
function checkSummarised(record: TeamRecord, { agent, text, at, index, shown }: Item, calls, fail: Fail): void {
  const tag = text.split(' ')[0];
  const request = record.notes.find((note) => note.agent === agent && note.index >= index);
  if (!request || !(shown < record.rest)) return fail(13, `${tag} was tuned out, and never summarised`);
  const last = calls.findLast((call) => call.at < request.at) ?? calls[0];
  const { action, seconds, cadenceSeconds } = last.input;
  const dueAt =
    action === 'end' ? last.at : Math.min(last.at + seconds * 1000, Math.max(at, last.at) + cadenceSeconds * 1000);
  if (request.at > dueAt + 1000 && !record.wasDown(at, request.at))
    fail(13, `the summary of ${tag} was asked for late`);
}
