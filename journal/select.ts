import { familyOf } from '../protocol/agent-id.ts';
import { inline } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';

/** An agent's forks go with it. With no `wanted`, every agent is chosen. */
export const isChosen = (agent: string, wanted: string | undefined): boolean =>
  wanted === undefined || agent === wanted || agent.startsWith(`${wanted}/`);

export function unknownAgent(wanted: string, known: Iterable<string>): Refused {
  const names = [...new Set([...known].map(familyOf))].sort().join(', ');
  return new Refused(
    `The journal has no steps of an agent named "${inline(wanted)}". ${names ? `It has: ${names}.` : 'It is empty.'}`,
  );
}
