import { CRON, type Step } from '../script.ts';
import type { World } from '../world/world.ts';

const REQUEST = /asks for approval to run `(.*)` with:\n```json\n([^`]*)\n```\n.*`approve (\w+)`/;

/** A request for approval, as someone reads it in a post. */
export function readRequest(text: string) {
  const [, tool, json, id] = REQUEST.exec(text) ?? [];
  return id && { id, tool, input: JSON.parse(json) };
}

const back = (list, pick: number) => list.at(-1 - pick) ?? list[0];

/** A person knows only the requests that were posted, and the operator those that were traced. Either may answer late, or twice. */
async function answer({ host, life, log, observe, servers }: World, step: Step, messageId: string) {
  const { author, pick, place } = step;
  const requests = log.flatMap(({ type, posted, text, trace }) => {
    if (author) return (type === 'publish' && posted && readRequest(text)) || [];
    return trace?.type === 'approval:requested' ? trace.approval : [];
  });
  if (requests.length === 0 || !(author || host)) return;
  const { id, tool, input } = back(requests, pick);
  const [tag, person] = [`(${messageId})`, author ? `chat/${author}` : 'operator'];
  observe({ type: 'verdict', tag, approval: id, approved: step.do === 'approve', person, shown: { tool, input } });
  if (author) {
    servers.chat.outbox.add(messageId, { kind: 'mention', place, author, text: `${step.do} ${id}` });
    return servers.chat.outbox.flush();
  }
  await host[step.do](id);
  if (!life.over) observe({ type: 'acknowledged', tag });
}

async function schedule({ host, life, observe }: World, { agent, place, seconds }: Step, id: string) {
  if (!host) return;
  const tag = `(${id})`;
  observe({ type: 'schedule', tag, agent, place, seconds });
  await host.addSchedule(agent, { note: tag, to: place, ...(seconds ? { inSeconds: seconds } : { cron: CRON }) });
  if (!life.over) observe({ type: 'acknowledged', tag });
}

async function unschedule({ host, life, observe }: World, { pick }: Step, id: string) {
  const chosen = back(
    ((await host?.schedules()) ?? []).filter(({ by }) => by !== 'tune-out'),
    pick,
  );
  if (!chosen || life.over) return;
  const tag = `(${id})`;
  if (chosen.by !== 'config') observe({ type: 'unschedule', tag, note: chosen.note });
  await host.cancelSchedule(chosen.id);
  if (!life.over) observe({ type: 'acknowledged', tag });
}

async function move({ host, life, log, observe }: World, { do: how, pick, count }: Step) {
  const ended = log.flatMap(({ step }) => (step?.effects.some(({ type }) => type === 'turn-ended') ? step.agent : []));
  const agent = back([...new Set(ended.reverse())].reverse(), pick);
  if (!host || !agent) return;
  const turn = how === 'checkout' ? (await host.turns(agent, { limit: count })).at(-1)?.id : undefined;
  if (life.over) return;
  const moved = await (turn ? host.checkout(agent, turn) : host.undo(agent, count));
  if (!life.over) observe({ type: 'moved', ...moved, ...(turn ? { turn } : { count }) });
}

/** The steps that only a team script has. */
export const TEAM_STEPS = { approve: answer, deny: answer, schedule, unschedule, undo: move, checkout: move };
