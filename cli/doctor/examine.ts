import type { z } from 'zod';
import { readHostOptions } from '../../actors/options.ts';
import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';
import { systemClock } from '../../adapters/clock.ts';
import { Interpreter } from '../../adapters/python/interpreter.ts';
import { createHost, openStore, type HostOptions } from '../../index.ts';
import { plural } from '../../journal/story/phrases.ts';
import type { AgentConfig, fileConfig } from '../../protocol/config.ts';
import { StoreError } from '../../protocol/errors.ts';
import type { Finding } from '../../protocol/operator.ts';
import { readConfig } from '../config/read-config.ts';
import { describeServer } from '../describe-status.ts';
import { callModel } from './call-model.ts';
import { modelFindings } from './model-findings.ts';

export interface Report {
  passed: string[];
  problems: Finding[];
  advice: Finding[];
}

/** A mistake in the config itself is thrown, since nothing else can be checked then. */
export async function examine(file: string, { live = false } = {}): Promise<Report> {
  const options = await readConfig(file);
  // The library's own check, which names each mistake and knows more than the schema does. Nothing is opened.
  createHost(options);
  const { agents, mcpServers, store } = readHostOptions(options) as z.output<typeof fileConfig>;

  const sizes = [plural(Object.keys(agents).length, 'agent'), plural(Object.keys(mcpServers).length, 'server')];
  const report: Report = { passed: [`Config ${file}: ${sizes.join(', ')}`], problems: [], advice: [] };
  const call = live ? callingOnce() : undefined;
  for (const [name, agent] of Object.entries(agents)) {
    await checkModels(name, agent, report, call);
    if (!agent.forks)
      report.passed.push(`History of ${name}: shared by direct messages and channels, as "forks" is false`);
    if (agent.codeExecution) await checkPython(name, agent.codeExecution.python, report);
  }
  try {
    await checkStoreAndServers(options, store, report);
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    report.problems.push({ problem: `${error.message}\nWithout the store, no server was checked.` });
  }
  return report;
}

/** Agents that use one model with the same settings share a request. */
function callingOnce(): typeof callModel {
  const calls = new Map<string, ReturnType<typeof callModel>>();
  return (model, { toolMode, providerOptions, temperature, maxOutputTokens }) => {
    const settings = { toolMode, providerOptions, temperature, maxOutputTokens };
    const key = JSON.stringify([model, settings]);
    if (!calls.has(key)) calls.set(key, callModel(model, settings));
    return calls.get(key)!;
  };
}

async function checkModels(name: string, agent: AgentConfig, report: Report, call?: typeof callModel): Promise<void> {
  for (const [index, model] of [agent.model, ...agent.fallbackModels].entries()) {
    const key = index === 0 ? 'model' : `fallbackModels[${index - 1}]`;
    const title = `${index === 0 ? 'Model' : 'Fallback model'} of ${name}: ${model.provider} ${model.id}`;
    const findings = modelFindings(model);
    if (findings.length === 0) {
      const outcome = call ? await call(model, agent) : 'not called';
      if (typeof outcome === 'string') report.passed.push(`${title} (${outcome})`);
      else findings.push(outcome);
    }
    for (const { problem, fix } of findings)
      report.problems.push({ problem: `agents.${name}.${key}: ${problem}`, fix });
  }
}

/** Runs a script just as the agent would. */
async function checkPython(name: string, python: string, { passed, problems }: Report): Promise<void> {
  const interpreter = new Interpreter({ python, clock: systemClock });
  const { status, stdout, stderr } = await interpreter.run({
    code: 'import platform; print(platform.python_version())',
    tools: [],
    timeLimitMs: 10_000,
    call: () => Promise.resolve(''),
    signal: new AbortController().signal,
  });
  await interpreter.close();
  if (status === 'ok') return void passed.push(`Python of ${name}: ${stdout.trim()}`);
  problems.push({
    problem: `agents.${name}.codeExecution: ${stderr.trim() || status}`,
    fix: '"codeExecution": { "python": "/path/to/python3" }',
  });
}

async function checkStoreAndServers(
  options: HostOptions,
  folder: string,
  { passed, problems, advice }: Report,
): Promise<void> {
  const store = await openStore(options, { ifMissing: 'pretend' });
  try {
    const host = store.running
      ? 'its host is running, so the servers are checked as that host has them'
      : 'no host is running';
    const obstacle = store.existed ? undefined : await obstacleToMaking(folder);
    if (obstacle)
      problems.push({
        problem: `There is no store at ${folder}, and none can be made: ${obstacle}`,
        fix: '"store": a folder that this user may write',
      });
    else passed.push(`Store ${folder}: ${store.existed ? host : 'there is none yet, and `sayso run` will make it'}`);
    // This dials the servers of a stopped store, so it comes before their status.
    problems.push(...(await store.operator.findings()));
    advice.push(...(await store.operator.advice()));
    for (const server of (await store.operator.status()).servers) {
      if (server.state !== 'ready') continue;
      passed.push(`Server ${describeServer(server)}\nGranted: ${server.grant.join(', ') || 'nothing'}`);
    }
  } finally {
    await store.close();
  }
}

/** Why the nearest folder that exists cannot be written. */
const obstacleToMaking = (folder: string): Promise<string | undefined> =>
  access(folder, constants.W_OK | constants.X_OK).then(
    () => undefined,
    ({ code, message }: NodeJS.ErrnoException) =>
      code === 'ENOENT' && dirname(folder) !== folder ? obstacleToMaking(dirname(folder)) : message,
  );
