import { setup } from 'xstate';
import type { EventOf } from '../protocol/events.ts';
import { actionsFor, type Outbox } from './chart.ts';

export interface Context {
  roundId: number;
  /** The round's foreground scripts that have not returned. */
  scripts: number[];
}

type Settled = EventOf<'script-settled'>;
type Event = Settled | { type: 'abandon' };
type Args = { context: Context; event: Settled };

const act = actionsFor<Context, Event>();

// Call ids start again in every round, so only the pair identifies a script.
const isOwnScript = ({ context, event }: Args) =>
  event.roundId === context.roundId && context.scripts.includes(event.callId);
const isLastScript = (args: Args) => isOwnScript(args) && args.context.scripts.length === 1;

/** One round whose prose waits, because a script in it might yet silence it. */
export const scriptRoundChart = setup({
  types: {} as { context: Context; events: Event; input: Context; emitted: Outbox },
}).createMachine({
  id: 'scriptRound',
  context: ({ input }) => input,
  initial: 'awaitingScripts',
  states: {
    awaitingScripts: {
      on: {
        'script-settled': [
          { guard: isLastScript, target: 'routed' },
          {
            guard: isOwnScript,
            actions: act(({ scripts }, { callId }: Settled) => ({
              set: { scripts: scripts.filter((script) => script !== callId) },
            })),
          },
        ],
        abandon: 'withheld',
      },
    },
    routed: { type: 'final', entry: act(() => ({ out: [{ signal: 'release-round' }] })) },
    withheld: { type: 'final' },
  },
});
