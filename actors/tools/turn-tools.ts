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
  description:
    'End your turn without replying. The text that you write beside this call stays private; earlier rounds are not affected.',
  input: z.object({
    reason: z.string().optional().describe('For your own record.'),
    wake_in_seconds: z
      .number()
      .min(1)
      .max(3600)
      .optional()
      .describe('Wake again after this long, unless something wakes you sooner.'),
  }),
  facts: ({ wake_in_seconds: seconds }) => (seconds ? { seconds } : {}),
  run: (_, site) => inATurn(site, 'Your turn ends here.'),
});

const think = (beside: string) =>
  handler({
    name: 'think',
    description: `Think in private: content is never posted. ${beside}`,
    input: z.object({ content: z.string().optional() }),
    run: () => reply('Noted.'),
  });

export const THINK: Record<AgentConfig['sameRoundThinkTextPolicy'], ReturnType<typeof think>> = {
  public: think('Text that you write beside this call is treated as usual.'),
  private: think('Text that you write beside this call stays private too.'),
};

export const sleep = handler({
  name: 'sleep',
  description: 'End your turn, and be woken by nothing for a while. Messages wait until then.',
  input: z.object({
    seconds: z
      .number()
      .positive()
      .transform((seconds) => Math.min(seconds, MAX_SLEEP_SECONDS))
      .describe('A day at most.'),
    announce: z.boolean().default(true).describe('Say so, where your plain text would go.'),
    message: z.string().optional().describe('The announcement, in your own words.'),
  }),
  facts: ({ seconds, announce, message }, { newSegment }) =>
    announce
      ? { seconds, announcement: newSegment(message?.trim() || `I am away for ${inWords(seconds)}.`) }
      : { seconds },
  run: ({ seconds }, site) => inATurn(site, `Your turn ends here, and you sleep for ${inWords(seconds)}.`),
});
