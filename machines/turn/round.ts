/** A round's way through the turn: its calls are counted, its prose is placed, and then it is released. */
import { BLANK_TURN } from '../../protocol/blanks.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { Fate, Placed, Round } from '../../protocol/snapshot.ts';
import { readsEnvelopes } from '../rules/envelopes.ts';
import type { Signal } from '../signals.ts';
import { count, type Tally } from './calls.ts';
import { answersSurface, streamIdOf, type On, type Turn, type TurnChange, type TurnEvent } from './setup.ts';

const newRound = (id: number): Round => ({
  id,
  calls: [],
  privateBy: null,
  sent: false,
  resent: false,
  placed: [],
  spoke: false,
  callsBeforeEnvelope: 0,
  chosenBy: 0,
  announcement: null,
});

export function beginRound(turn: Turn, { roundId, parts, wrapper, at }: On<'round-ended' | 'tool-calls'>): TurnChange {
  const { settings } = turn;
  // A call written as text withholds all the round's text, since it may have been meant to keep that private.
  const withholds = settings.toolWrapperProseGuard && wrapper === true;
  const unsaid: Effect[] = [];
  const placed: Placed[] = [];

  let tally: Tally = { round: newRound(roundId), sends: turn.sends, ending: null, worked: turn.worked };
  const calls: Signal[] = [];
  const raise: TurnEvent[] = [];
  const scripts: number[] = [];
  let mightBeSilenced = false;
  let hasProse = false;
  let callsBeforeEnvelope = 0;

  for (const part of parts) {
    if (part.type === 'call') {
      const counted = count(tally, part.call, turn, at);
      tally = counted.tally;
      calls.push(counted.run);
      if (part.call.script) scripts.push(part.call.callId);
      mightBeSilenced ||= part.call.script === 'might-silence';
      continue;
    }
    if (withholds) {
      if (part.segment !== null) unsaid.push(withheld(part.segment, 'tool-wrapper'));
      continue;
    }
    if (part.type === 'silence') {
      placed.push({ segment: part.segment, via: 'route', fate: { kind: 'private', cause: 'silence-word' } });
      continue;
    }
    hasProse ||= part.segment !== null;
    if (part.type === 'envelope' && readsEnvelopes(settings.proseRouting)) {
      callsBeforeEnvelope = calls.length;
      raise.push(part);
    } else if (part.segment !== null) raise.push({ type: 'segment', segment: part.segment, unsent: part.unsent });
  }

  const muted = turn.silent || tally.round.privateBy || (settings.proseRouting === 'disabled' && !answersSurface(turn));
  raise.push(mightBeSilenced && hasProse && !muted ? { type: 'gate', scripts } : { type: 'release' });
  const round = { ...tally.round, placed, callsBeforeEnvelope };
  const wasOnlyText = withholds && calls.length === 0;
  return {
    set: {
      round,
      sends: tally.sends,
      worked: tally.worked,
      ending:
        tally.ending ?? (turn.lastRound ? { kind: 'round-limit' } : wasOnlyText ? { kind: 'tool-wrapper' } : null),
      // After the first round, "one moment" may have closed the question, so the lost text must earn the follow-up.
      ...(wasOnlyText && turn.rounds > 0 && { lastProse: 'lost' }),
      at,
      rounds: turn.rounds + 1,
      tried: BLANK_TURN.tried,
    },
    out: [{ type: 'keep-round' }, ...unsaid, ...calls],
    raise,
  };
}

/** Notes where a segment would go. It goes there at release, unless something silences its round first. */
export function place(
  { round }: Turn,
  of: { segment: string | null } & Pick<Placed, 'announcement' | 'unsent'>,
  via: Placed['via'],
  fate: Fate,
): Partial<Turn> {
  if (!round || of.segment === null) return {};
  const { segment, announcement, unsent } = of;
  const placed = { segment, fate, via, ...(announcement && { announcement }), ...(unsent && { unsent }) };
  return { round: { ...round, placed: [...round.placed, placed] } };
}

/** Gives each placed segment its fate. `overrule` is the silence's say on every segment that is not private already. */
export function release(turn: Turn, overrule: (fate: Fate, round: Round) => Fate): TurnChange {
  if (!turn.round?.placed.length) return {};
  const out: (Effect | Signal)[] = [];
  const pending = [...turn.pending];
  const bounces = [...turn.bounces];
  let { lastProse } = turn;
  let { spoke } = turn.round;

  for (const placed of turn.round.placed) {
    const { segment, announcement } = placed;
    const fate = placed.fate.kind === 'private' ? placed.fate : overrule(placed.fate, turn.round);
    out.push({ type: 'fate', ...placed, fate });
    const isLost = fate.kind === 'draft' && fate.reason === 'explicit-send' && turn.worked && !turn.round.sent;
    lastProse = isLost ? 'lost' : fate.kind === 'private' ? 'private' : null;
    if (fate.kind === 'draft' && fate.reason === 'bounced') bounces.push(segment);
    if (fate.kind !== 'post' || fate.place.kind === 'surface') continue;
    spoke = true;
    pending.push({ segment, stream: announcement ? 0 : turn.streams });
    const how = announcement
      ? { source: 'announcement' as const, streamId: null }
      : {
          source: 'prose' as const,
          streamId: streamIdOf(turn),
          ...(turn.people.length > 0 && { people: turn.people }),
        };
    out.push({ signal: 'enqueue', job: { segment, place: fate.place, turnId: turn.id, ...how } });
  }
  return { set: { round: { ...turn.round, placed: [], spoke }, pending, bounces, lastProse }, out };
}

export const withheld = (segment: string, cause: 'interrupted' | 'tool-wrapper'): Effect => ({
  type: 'fate',
  segment,
  via: 'route',
  fate: { kind: 'withheld', cause },
});
