import { and, setup, stateIn } from 'xstate';
import type { Conversation } from '../../protocol/conversation.ts';
import type { EventOf, RoundPart } from '../../protocol/events.ts';
import type { ChartSettings, TurnData } from '../../protocol/snapshot.ts';
import { actionsFor, type Change, type Outbox } from '../chart.ts';
import type { Settled } from '../signals.ts';

export type Turn = TurnData & { settings: ChartSettings };

export type TurnEvent =
  | (EventOf<'boundary'> & { opens?: true })
  | EventOf<'limit-reached' | 'compacted' | 'abort' | 'nudge' | 'stop' | 'deadline'>
  | (EventOf<
      'round-ended' | 'tool-calls' | 'round-refused' | 'round-failed' | 'tool-called' | 'tool-result' | 'restored'
    > & {
      at: number;
    })
  | ({ type: 'publish-settled' } & Settled)
  // The rest are raised by one region for the others.
  | (Extract<RoundPart, { type: 'segment' }> & { announcement?: true })
  | Extract<RoundPart, { type: 'envelope' }>
  | { type: 'place-chosen'; place: Conversation; unpins: boolean }
  /** The round's prose is placed, and must wait for these scripts. */
  | { type: 'gate'; scripts: number[] }
  /** Nothing more can silence the round. */
  | { type: 'release' };

export type On<Type extends TurnEvent['type']> = Extract<TurnEvent, { type: Type }>;
export type When<Type extends TurnEvent['type'] = TurnEvent['type']> = { context: Turn; event: On<Type> };
export type TurnChange = Change<Turn, TurnEvent>;

export const answersSurface = ({ candidates }: Turn): boolean =>
  candidates.length === 1 && candidates[0]?.conversation.kind === 'surface';

/** In explicit mode only envelopes are posted. A local surface is still answered. */
export const needsEnvelope = ({ context }: { context: Turn }): boolean =>
  context.settings.proseRouting === 'explicit' && !answersSurface(context);

export const turnSetup = setup({
  types: {} as { context: Turn; events: TurnEvent; input: Turn; emitted: Outbox },
  guards: { followsRoute: and([stateIn({ envelope: 'route' }), (args: When) => !needsEnvelope(args)]) },
});

export const act = actionsFor<Turn, TurnEvent>();

export const streamIdOf = ({ id, streams }: Pick<Turn, 'id' | 'streams'>): string => `${id}.${streams}`;
