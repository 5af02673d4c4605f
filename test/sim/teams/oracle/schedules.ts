import type { Fail } from '../../oracle/check.ts';
import { CONFIGURED, CRON_MINUTES, type Place } from '../../script.ts';
import { familyOf, placeAndAgent, type Item, type TeamRecord } from './record.ts';

const MINUTE = 60_000;
/** A model is told of a delay beyond this. */
const ON_TIME_MS = 2000;

interface Schedule {
  agent: string;
  place: Place;
  note: string;
  setAt: number;
  seconds?: number;
  /** It is known to be on disk. One whose caller got no answer may or may not be. */
  isSure: boolean;
  /** From when it may have been cancelled, and from where it surely was. */
  mayEndAt: number;
  endsAt: number;
}

function schedulesOf(record: TeamRecord): Schedule[] {
  const { log, setup } = record.run;
  const calls = record.callsOf('schedule').filter(({ outcome }) => outcome === 'ok');
  const set = [
    ...Object.entries(setup.agents).flatMap(([agent, { team }]) =>
      team.hasCron ? { agent, place: CONFIGURED.to, note: CONFIGURED.note, setAt: log[0].at, isSure: true } : [],
    ),
    ...log.flatMap(({ type, tag, agent, place, seconds, at }) =>
      type === 'schedule' ? { agent, place, note: tag, setAt: at, seconds, isSure: record.isAcknowledged(tag) } : [],
    ),
    ...calls.flatMap(({ agent, place, input: { action, note, in_seconds: seconds }, at, result }) =>
      action === 'add' ? { agent: familyOf(agent), place, note, setAt: at, seconds, isSure: true, result } : [],
    ),
  ];
  return set.map((schedule) => {
    const byModel = calls.filter(({ input }) => input.action === 'cancel' && schedule.result?.includes(input.id));
    const byOperator = log.filter(({ type, note }) => type === 'unschedule' && note === schedule.note);
    const done = byOperator.flatMap(({ tag }) =>
      log.filter((entry) => entry.type === 'acknowledged' && entry.tag === tag),
    );
    const first = (entries) => Math.min(...entries.map(({ at }) => at));
    return { ...schedule, mayEndAt: first([...byModel, ...byOperator]), endsAt: first([...byModel, ...done]) };
  });
}

const dueAtOf = ({ id }: Item) => Date.parse(id.split('@')[1]);

/** Each time that a schedule falls due wakes its conversation once. Those that pass while the host is down count as one. */
export function checkSchedules(record: TeamRecord, fail: Fail): void {
  const fired = new Set(record.notes.filter(({ id }) => id.includes('@')));
  for (const schedule of schedulesOf(record)) {
    const own = [...fired].filter(({ agent, text }) => familyOf(agent) === schedule.agent && text === schedule.note);
    for (const note of own) fired.delete(note);
    if (schedule.isSure || own.length > 0) checkOne(record, schedule, own, fail);
  }
  for (const { text, agent } of fired) fail(12, `${agent} was woken by the schedule ${text}, which nobody had set`);
}

function checkOne(record: TeamRecord, schedule: Schedule, fired: Item[], fail: Fail): void {
  const { log, setup } = record.run;
  const { agent, place, note, setAt, seconds, mayEndAt, endsAt } = schedule;
  const times = seconds ? [setAt + seconds * 1000] : CRON_MINUTES.map((minute) => log[0].at + minute * MINUTE);
  const due = times.filter((time) => time > setAt);
  const hasForks = !setup.agents[agent].traits.includes('resident') || place.startsWith('agent/');

  for (const [position, each] of fired.entries()) {
    const [dueAt, earlier] = [dueAtOf(each), fired[position - 1]];
    if (each.place !== place || each.agent.includes('/') !== hasForks)
      fail(12, `the schedule ${note} for ${agent} in ${place} woke ${placeAndAgent(each)}`);
    if (!due.includes(dueAt) || each.at < dueAt) fail(12, `the schedule ${note} fired when it was not due`);
    if (dueAt > endsAt) fail(12, `the schedule ${note} fired after it was cancelled`);
    if (earlier && dueAt <= record.upAgainAt(dueAtOf(earlier)))
      fail(12, `the schedule ${note} fired twice for one time or outage`);
    if (each.at > dueAt + ON_TIME_MS && !record.wasDown(dueAt, dueAt + ON_TIME_MS))
      fail(12, `the schedule ${note} fired late`);
    if (record.upAgainAt(dueAt) > dueAt + ON_TIME_MS && !each.about.endsWith(' late'))
      fail(12, `the schedule ${note} does not say that it is late`);
  }
  for (const time of due) {
    const isCovered = fired.some((each) => dueAtOf(each) <= time && time <= each.at);
    const mayBeCancelled =
      mayEndAt <= time + ON_TIME_MS || (record.wasDown(time, time + ON_TIME_MS) && mayEndAt < Infinity);
    if (!isCovered && !mayBeCancelled) fail(12, `the schedule ${note} fell due, and did not fire`);
  }
}
