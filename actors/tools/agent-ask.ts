import { z } from 'zod';
import { SEVERAL_CONVERSATIONS } from '../../prompt/teams.ts';
import { ownConversation } from './call-site.ts';
import { handler, nonBlank, refuse, type Handler } from './handler.ts';

export const agentAsk = (peers: readonly string[]): Handler =>
  handler({
    name: 'agent_ask',
    description:
      'Send a message to another agent, who sees nothing else of your conversation. Its reply wakes you later.',
    input: z.object({
      agent: z.enum(peers),
      message: nonBlank(),
    }),
    run({ agent, message }, site) {
      const conversation = ownConversation(site);
      return conversation ? site.peers.ask(agent, message, conversation, site.people) : refuse(SEVERAL_CONVERSATIONS);
    },
  });
