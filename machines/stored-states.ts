/** How the charts' states map to the stored snapshot, whose names must outlive any change to the charts. */
import { BLANK_TURN, unlessBlank, type SparseSnapshot } from '../protocol/blanks.ts';
import type { ChartSettings, ChartsSnapshot, StreamData, TurnData } from '../protocol/snapshot.ts';

type StoredTurn = NonNullable<ChartsSnapshot['turn']>;
type Stage = ChartsSnapshot['deliveries'][number]['stage'];
type Regions = Record<'phase' | 'route' | 'envelope', string>;

export const turnStates = {
  store: ({ phase, route, envelope }: Regions, data: TurnData): SparseSnapshot['turn'] =>
    unlessBlank(data, BLANK_TURN, {
      phase: phase === 'suspended' || phase === 'settling' ? phase : 'working',
      route: route as StoredTurn['route'],
      envelope: envelope as StoredTurn['envelope'],
    } as const),

  /** Whatever a working turn was doing, `restored` interrupts it. The silence follows from the data. */
  revive({ phase, route, envelope }: Regions, { silent, sends }: TurnData, { proseRouting }: ChartSettings) {
    const silence = silent ? 'silentTick' : proseRouting === 'disabled' ? 'disabled' : sends > 0 ? 'silenced' : 'open';
    return { phase: phase === 'working' ? 'inferring' : phase, route, envelope, silence };
  },
};

export const streamStates = { revive: ({ phase }: StreamData) => (phase === null ? 'open' : 'draining') };

const STAGES: Record<Stage, string> = {
  attempted: 'attempting',
  opening: 'opening',
  waiting: 'awaitingServer',
  delayed: 'delayed',
  queued: 'halted',
};

export const deliveryStates = {
  store: (state: string) => (Object.keys(STAGES) as Stage[]).find((stage) => STAGES[stage] === state)!,
  revive: (stage: Stage) => STAGES[stage],
};
