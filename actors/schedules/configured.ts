/** The schedules of an agent's config. */
import { nextRun } from '../../adapters/cron.ts';
import { resolveTarget, type Resolved } from '../../machines/rules/targets.ts';
import type { AgentConfig } from '../../protocol/config.ts';
import type { Finding } from '../../protocol/operator.ts';
import type { Schedule } from '../../protocol/schedule.ts';
import { digest } from '../../store/digest.ts';
import type { ServerSet } from '../servers/server.ts';
import { TargetResolver } from '../servers/target-resolver.ts';

/** A configured agent. */
export interface Owner extends ServerSet {
  readonly name: string;
  readonly settings: Pick<AgentConfig, 'schedules' | 'timeZone' | 'forks'>;
}

/** As they would be if they were new. An id follows from the entry, so an edit makes another schedule and a move does not. */
export const configuredOf = ({ name: agent, settings }: Owner, now: number): Schedule[] =>
  settings.schedules.map(({ cron, to, note }) => ({
    id: `c${digest(JSON.stringify([agent, cron, to, note])).slice(0, 10)}`,
    agent,
    by: 'config',
    note,
    cron,
    dueAt: nextRun(cron, settings.timeZone, now)!,
    to,
    people: [],
  }));

export const resolveTo = ({ servers }: ServerSet, to: string): Resolved =>
  resolveTarget(
    to,
    servers.map(({ channels }) => channels),
  );

/** As `resolveTo`, and it must be a place that can be posted to. */
export const resolvePostable = (servers: ServerSet, to: string, threadId?: string): Resolved =>
  new TargetResolver(servers, null, () => false).target(to, threadId);

export const scheduleFindings = (owner: Owner): Finding[] =>
  owner.settings.schedules.flatMap(({ to }, index) => {
    const resolved = resolvePostable(owner, to);
    const path = `agents.${owner.name}.schedules[${index}]`;
    return 'place' in resolved
      ? []
      : {
          problem: `${path} has nowhere to post. ${resolved.problem}`,
          fix: `Add the agent to that channel, or mend ${path}.to`,
        };
  });
