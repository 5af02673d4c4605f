import { filter, firstValueFrom, type Observable } from 'rxjs';
import type { Agent } from '../agent/agent.ts';

/**
 * Undefined if no agent in memory is busy. Otherwise it resolves after the step that makes that so, or when `steps$`
 * ends.
 */
export function untilNoneBusy(
  agents: { loaded: Agent[] },
  isBusy: (agent: Agent) => boolean,
  steps$: Observable<unknown>,
): Promise<unknown> | undefined {
  // It is asked after every step, so it looks at all the agents again only once those that were busy are done.
  let busy: Agent[] = [];
  const isQuiet = () => {
    while (busy.length > 0 && (busy.at(-1)!.isGone || !isBusy(busy.at(-1)!))) busy.pop();
    if (busy.length === 0) busy = agents.loaded.filter((agent) => !agent.isGone && isBusy(agent));
    return busy.length === 0;
  };
  return isQuiet() ? undefined : firstValueFrom(steps$.pipe(filter(isQuiet)), { defaultValue: undefined });
}
