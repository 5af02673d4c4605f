/** Tools whose whole effect is on the turn. The charts carry it out from the call itself, so running one only answers. */
import { z } from 'zod';
import { inWords } from '../../prompt/schedules.ts';
import type { AgentConfig } from '../../protocol/config.ts';
import type { CallSite } from './call-site.ts';
import { handler, refuse, reply } from './handler.ts';

const MAX_SLEEP_SECONDS = 86_400;

const inATurn = ({ turn }: Pick<CallSite, 'turn'>, text: string) =>
  !turn ? refuse('A background script has no turn to end.') : reply(text);

export const skipReply = handler({
  name: 'skip_reply',
  description: 'End your turn without replying. Text beside this call stays private.',
  input: z.object({
    reason: z.string().optional(),
    wake_in_seconds: z.number().min(1).max(3600).optional(),
  }),
  facts: ({ wake_in_seconds: seconds }) => (seconds ? { seconds } : {}),
  run: (_, site) => inATurn(site, 'Your turn ends here.'),
});

const think = (beside: string) =>
  handler({
    name: 'think',
    description: `Think in private. ${beside}`,
    input: z.object({ content: z.string().optional() }),
    run: () => reply('Noted.'),
  });

export const THINK: Record<AgentConfig['sameRoundThinkTextPolicy'], ReturnType<typeof think>> = {
  public: think('Text beside this call is not private.'),
  private: think('Text beside this call is private too.'),
};

export const sleep = handler({
  name: 'sleep',
  description: 'End your turn and let messages wait, for up to a day.',
  input: z.object({
    seconds: z
      .number()
      .positive()
      .transform((seconds) => Math.min(seconds, MAX_SLEEP_SECONDS)),
    announce: z.boolean().default(true),
    message: z.string().optional().describe('What to announce.'),
  }),
  facts: ({ seconds, announce, message }, { newSegment }) =>
    announce
      ? { seconds, announcement: newSegment(message?.trim() || `I am away for ${inWords(seconds)}.`) }
      : { seconds },
  run: ({ seconds }, site) => inATurn(site, `Your turn ends here, and you sleep for ${inWords(seconds)}.`),
});
