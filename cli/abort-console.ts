import { forkName } from '../protocol/agent-id.ts';
import { surface } from '../protocol/conversation.ts';
import type { Operator } from '../protocol/operator.ts';

export const CONSOLE = 'console';

/** Ends the turn that the console talks to. Aborting a template would end those of every other conversation too. */
export async function abortConsole(host: Operator, agent: string, { forks }: { forks?: boolean }): Promise<boolean> {
  if (forks === false) return host.abort(agent);
  const fork = forkName(agent, surface(CONSOLE));
  return (await host.status()).agents.some(({ name }) => name === fork) && host.abort(fork);
}
