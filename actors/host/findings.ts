import { describeWaiting } from '../../journal/story/describe-waiting.ts';
import { listPlaces, placeOf } from '../../machines/rules/targets.ts';
import { textTokens } from '../../prompt/budget.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { inline } from '../../protocol/conversation.ts';
import type { Finding, Waiting } from '../../protocol/operator.ts';
import { LEAST_HISTORY_SHARE } from '../agent/context-size.ts';
import type { Definition } from '../agent/definition.ts';
import { scheduleFindings } from '../schedules/configured.ts';
import type { Server } from '../servers/server.ts';

function ofServer(server: Server, listeners: Definition[]): Finding[] {
  const name = JSON.stringify(server.id);
  const findings: Finding[] = server.connector
    .findings()
    .map(({ problem, fix }) => ({ problem: `${name}: ${problem}`, fix: fix && `In mcpServers.${server.id}: ${fix}` }));
  if (listeners.length === 0) {
    findings.push({
      problem: `No agent uses ${name}, so its messages are refused.`,
      fix: `In an agent: "servers": [${name}]`,
    });
  }
  const undeclared = Array.from(server.channels.all(), (channel) => placeOf(server.id, channel)).filter(
    (place) => server.channels.unroutable(place) === 'undeclared',
  );
  const forking = listeners.find(({ settings }) => settings.forks);
  if (undeclared.length > 0) {
    const byTool = forking
      ? `. Otherwise a fork can answer there only with a send tool, in agents.${forking.name}: "allowedTools": ["*", "${server.id}--TOOL"]`
      : '';
    findings.push({
      problem: `${name} does not declare where a post lands in ${listPlaces(undeclared)}. Replies there are kept as drafts.`,
      fix: `If those channels have no threads, in mcpServers.${server.id}: "legacyPublish": true${byTool}`,
    });
  }
  for (const other of forking ? listeners.filter(({ settings }) => !settings.forks) : []) {
    findings.push({
      problem: `${other.name} shares ${name} with the forks of ${forking!.name}, and does not answer where one of them lives.`,
      fix: `Give ${other.name} a server of its own, or in agents.${other.name}: "forks": true`,
    });
  }
  return findings;
}

/** What the providers have shown since the host started. */
function ofModels({ name, models, windows }: Definition): Finding[] {
  return models.flatMap(({ id, refusedTools }, at) => {
    const { isBelowBudget, cutsSilently, tokens } = windows[at]!;
    const tools = (refusedTools?.() ?? []).map(({ name: tool, isLeftOut }) => ({
      problem: `The provider of ${id} refuses the tool ${tool}, so ${isLeftOut ? `${name} is not offered it` : `${name} is told its arguments in words`}.`,
      fix: `Mend its schema, or leave it out of agents.${name}.allowedTools`,
    }));
    const window = {
      problem: `${id} ${cutsSilently ? 'silently drops old messages' : 'refuses requests'} well within the context budget of ${name}${isBelowBudget ? `, so its history is now summarised at about ${tokens} tokens` : ''}.`,
      fix: `Give the model a larger context window (for Ollama, "provider": "ollama"), or in agents.${name}: "contextBudgetTokens": ${isBelowBudget ? tokens : 'its window'}`,
    };
    return isBelowBudget || cutsSilently ? [...tools, window] : tools;
  });
}

function ofProviders({ name, models, providerErrors }: Definition): Finding[] {
  return models.flatMap(({ id }, at) => {
    const failure = providerErrors.standing[at];
    if (!failure) return [];
    const key = `agents.${name}.${at === 0 ? 'model' : `fallbackModels[${at - 1}]`}`;
    return {
      problem: `A request of ${name} to ${id} failed, and none has succeeded since: ${inline(failure.detail, 500)}`,
      fix:
        failure.kind === 'fatal' ? `Check the key, the id and the account of ${key}: sayso doctor --live` : undefined,
    };
  });
}

function ofAgent(definition: Definition): Finding[] {
  const { name, settings, servers } = definition;
  const toolbox = definition.toolbox(settings.forks ? 'fork' : 'main');
  const findings: Finding[] = [];
  if (settings.proseRouting === 'disabled' && !toolbox.canSend) {
    findings.push({
      problem: `${name} posts no prose and is allowed no tool that sends, so it can never speak.`,
      fix: `In agents.${name}.allowedTools: "channel_publish"`,
    });
  }
  const allListed = servers.every(({ connector }) => connector.state === 'ready');
  for (const tool of allListed ? toolbox.idleRules : []) {
    findings.push({
      problem: `agents.${name}.toolRules names "${tool}", which is no tool, so it guards nothing. A server's is written server--tool.`,
    });
  }
  for (const tool of allListed ? toolbox.unmatched : []) {
    findings.push({
      problem: `agents.${name}.allowedTools names "${tool}", which is no tool. A server's is written server--tool.`,
    });
  }
  const fixed = toolbox.tokens + textTokens(definition.system(settings.forks ? 'fork' : 'main'));
  if (fixed > settings.contextBudgetTokens * (1 - LEAST_HISTORY_SHARE)) {
    findings.push({
      problem: `The tools and system prompt of ${name} take about ${fixed} of its ${settings.contextBudgetTokens} tokens, so its requests pass the budget.`,
      fix: `In agents.${name}: a larger "contextBudgetTokens", or fewer tools in "allowedTools"`,
    });
  }
  const catchAll = settings.wake.findIndex(({ match }) => Object.keys(match).length === 0);
  if (catchAll >= 0 && settings.wake.slice(0, catchAll + 1).every(({ behavior }) => behavior === 'store')) {
    findings.push({
      problem: `${name} only stores every message, so no mention wakes it.`,
      fix: `First in agents.${name}.wake: { "match": { "tagsAny": ["chat:addressed"] }, "behavior": "wake" }`,
    });
  }
  return findings;
}

/** Everything that would leave an agent silent, as far as can be told without a message. */
export const findingsOf = (servers: Server[], definitions: Definition[]): Finding[] => [
  ...servers.flatMap((server) =>
    ofServer(
      server,
      definitions.filter((definition) => definition.uses(server.id)),
    ),
  ),
  ...definitions.flatMap(ofAgent),
  ...definitions.flatMap(scheduleFindings),
  ...definitions.flatMap(ofModels),
  ...definitions.flatMap(ofProviders),
];

const LONG_WAIT_MS = 120_000;

/** One for each agent and cause, for those who have waited long or have been given up. */
export function waitingFindings(waiting: Waiting[], now: number): Finding[] {
  const groups = new Map<string, Waiting[]>();
  for (const each of waiting) {
    const { agent, cause, since } = each;
    const isTrouble =
      cause === 'given-up' || cause === 'provider' || (cause !== 'answering' && now - since > LONG_WAIT_MS);
    const key = `${familyOf(agent)}/${cause}`;
    if (isTrouble) (groups.get(key) ?? groups.set(key, []).get(key)!).push(each);
  }
  return Array.from(groups.values(), ([oldest, ...others]) => ({
    problem: `${describeWaiting(oldest!)}${others.length > 0 ? `, and ${others.length} more like it` : ''}.`,
    fix: `Once the cause is gone: sayso ${oldest!.cause === 'paused' ? 'resume' : 'nudge'} ${JSON.stringify(familyOf(oldest!.agent))}`,
  }));
}
