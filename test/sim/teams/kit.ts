/** For team scripts that are written out. */
import { simulate } from '../simulate.ts';

export const reply = (agent: string, ...parts) => ({ do: 'reply', agent, parts, ending: 'stop', afterMs: 0 });
export const mention = (place = 'chat/general') => ({ do: 'message', kind: 'mention', place });
export const chatter = (place = 'chat/general') => ({ ...mention(place), kind: 'chatter' });
export const wait = (ms: number) => ({ do: 'wait', ms });
export const ask = (peer: string) => ({ call: 'agent_ask', peer });
export const deploy = { call: 'deploy', odd: true };
export const skip = { call: 'skip_reply' };

/** ada and bob both hear the chat, and may ask each other. */
export function runTeam(steps, traits: string[] = []) {
  const agent = (peer: string) => ({
    servers: ['chat'],
    mode: 'locus',
    traits,
    team: { peers: [peer], approvalMs: 600_000, hasCron: false },
  });
  const agents = { ada: agent('bob'), bob: agent('ada') };
  return simulate({
    setup: { agents, servers: { chat: [] }, diskTurns: 0, unloadAfterMs: 4000, expires: false },
    steps,
  });
}
