import { z } from 'zod';
import type { Clock } from '../adapters/clock.ts';
import { cronMistake } from '../adapters/cron.ts';
import { specificationMistake, type LanguageModel } from '../adapters/models/language-model.ts';
import type { MakeInterpreter } from '../adapters/python/interpreter.ts';
import { platformMistakes } from '../connectors/built-in.ts';
import type { Inspect } from '../machines/run-chart.ts';
import type { Compactor } from '../prompt/compaction.ts';
import { agentConfig, agentName, DEFAULT_STORE, fileConfig, modelConfig, serverConfig } from '../protocol/config.ts';
import { ConfigError } from '../protocol/errors.ts';
import type { Dial } from '../protocol/link.ts';
import type { Reloaded } from '../protocol/operator.ts';
import { checkUrl } from '../protocol/server-url.ts';
import { BUILT_IN_NAMES } from '../protocol/tool-names.ts';
import type { Database } from '../store/open-level.ts';
import { jsonSchemaOf } from './tools/handler.ts';
import type { Tool } from './tools/tool.ts';

const has = (value: unknown, method: string) =>
  typeof (value as Record<string, unknown> | null)?.[method] === 'function';
const fn = <Value>() => z.custom<Value>((value) => typeof value === 'function', 'expected a function');

/** `schema`, or an object of the library's that has `method`. Unlike a union, it reports the mistakes in a config. */
const orObject = <Value, Schema extends z.ZodType>(method: string, schema: Schema) =>
  z.custom<Value | z.input<Schema>>().transform((value, context): Value | z.output<Schema> => {
    if (has(value, method)) return value as Value;
    const result = schema.safeParse(value);
    for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
    return result.data as z.output<Schema>;
  });

const configuredModel = modelConfig.refine(({ provider, baseURL }) => provider !== 'openai-compatible' || baseURL, {
  path: ['baseURL'],
  error: 'an openai-compatible model needs its endpoint',
});

const model = orObject<LanguageModel, typeof configuredModel>('doStream', configuredModel).superRefine(
  (value, context) => {
    const message = has(value, 'doStream') && specificationMistake(value as LanguageModel);
    if (message) context.addIssue({ code: 'custom', message });
  },
);

function describesAnObject(schema: unknown): boolean {
  try {
    const { type, anyOf, oneOf, allOf } = jsonSchemaOf(schema as z.ZodType);
    return type === 'object' || (anyOf ?? oneOf ?? allOf) !== undefined;
  } catch {
    return false;
  }
}

const toolFields = z.object({
  name: z
    .string()
    .regex(/^(?!.*--)[A-Za-z][\w-]{0,63}$/, 'a name is a letter and up to 63 more letters, digits, "_" and single "-"')
    .refine((name) => !BUILT_IN_NAMES.includes(name), 'that name belongs to a built-in tool'),
  description: z.string(),
  input: z.custom(describesAnObject, 'expected a zod 4 object schema'),
  timeoutMs: z.number().positive().optional(),
  run: fn(),
});

/** The tool itself is kept, not a copy, since its `run` may use `this`. */
const tool = z.custom<Tool>().superRefine((value, context) => {
  for (const issue of toolFields.safeParse(value).error?.issues ?? []) context.addIssue({ ...issue, continue: false });
});

const agentOptions = agentConfig.extend({
  model,
  fallbackModels: z.array(model).default([]),
  tools: z
    .array(tool)
    .default([])
    .refine((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, 'two tools have the same name'),
  compact: fn<Compactor>().optional(),
  schedules: agentConfig.shape.schedules.superRefine((schedules, context) => {
    for (const [index, { cron }] of schedules.entries()) {
      const message = cronMistake(cron);
      if (message) context.addIssue({ code: 'custom', message, path: [index, 'cron'] });
    }
  }),
});

const serverOptions = serverConfig.extend({ connect: fn<Dial>().optional() }).superRefine((server, context) => {
  const mistake = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', message, path });
  if (server.platform) for (const [message, key] of platformMistakes(server)) mistake(message, key);
  else if ([server.url, server.command, server.connect].filter(Boolean).length !== 1)
    mistake('give either "url" or "command"');
  const badUrl = server.url && !server.platform && checkUrl(server.url);
  if (badUrl) mistake(badUrl, 'url');
  for (const key of ['token', 'headers'] as const) if (server[key] && server.command) mistake('goes with "url"', key);
  for (const key of ['args', 'env'] as const) if (server[key] && server.url) mistake('goes with "command"', key);
});

const hostOptions = fileConfig.extend({
  store: orObject<Database, z.ZodString>('getSync', z.string().min(1)).default(DEFAULT_STORE),
  mcpServers: z.record(z.string().min(1), serverOptions).default({}),
  agents: z.record(agentName, agentOptions).default({}),
  clock: z.custom<Clock>((value) => has(value, 'now') && has(value, 'at'), 'expected a Clock').optional(),
  /** xstate's `inspect` option, for every chart. It runs inside each step, before the commit. */
  inspect: z.custom<Inspect>().optional(),
  /** A stand-in for the Python process, for simulations. */
  interpreter: fn<MakeInterpreter>().optional(),
  /** What `sayso reload` calls. Read your options again, and return `host.reload(options)`. */
  onReload: fn<() => Promise<Reloaded>>().optional(),
});

/** The config file's settings, and what only a program can give: models, tools, transports, a database, a clock. */
export type HostOptions = z.input<typeof hostOptions>;
export type AgentOptions = z.input<typeof agentOptions>;
export type ServerOptions = z.input<typeof serverOptions>;
export type HostSettings = z.output<typeof hostOptions>;
export type AgentSettings = z.output<typeof agentOptions>;

function linesOf(issue: z.core.$ZodIssue, base: PropertyKey[]): string[] {
  const path = [...base, ...issue.path];
  const line = (message: string, at = path) => `${z.core.toDotPath(at) || 'config'}: ${message}`;
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => line('unknown key', [...path, key]));
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => line(message));
  // Of a union's branches, the one that got inside the value knows what was meant.
  const meant =
    issue.code === 'invalid_union'
      ? issue.errors.flat().filter((inner) => inner.path.length > 0 || inner.code === 'unrecognized_keys')
      : [];
  if (meant.length > 0) return meant.flatMap((inner) => linesOf(inner, path));
  return [line(issue.message.replace(/^Invalid (input|option): /, ''))];
}

function read<Schema extends z.ZodType>(schema: Schema, input: unknown, ...base: string[]): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  throw new ConfigError(result.error.issues.flatMap((issue) => linesOf(issue, base)).join('\n'));
}

export const readHostOptions = (input: HostOptions): HostSettings => read(hostOptions, input);
export const readServerOptions = (id: string, input: ServerOptions) => read(serverOptions, input, 'mcpServers', id);

/** What keeps a value from being a tool, a line for each mistake. */
export const toolMistakes = (value: object): string[] =>
  tool.safeParse(value).error?.issues.flatMap((issue) => linesOf(issue, [])) ?? [];

export function readAgentOptions(name: string, input: AgentOptions): AgentSettings {
  return read(agentOptions, input, 'agents', read(agentName, name, 'agents', name));
}

export type Wiring = Pick<HostSettings, 'agents' | 'mcpServers'>;

function checkServerLists({ agents }: Wiring, mistakesIn: (servers: string[] | undefined) => string[]): void {
  const lines = Object.entries(agents).flatMap(([name, { servers }]) =>
    mistakesIn(servers).map((mistake) => `${z.core.toDotPath(['agents', name, 'servers'])}: ${mistake}`),
  );
  if (lines.length > 0) throw new ConfigError(lines.join('\n'));
}

/** Several agents on one server all hear it, so that must be asked for and never be a default. */
export function checkListeners(wiring: Wiring): void {
  const mustChoose = Object.keys(wiring.agents).length > 1 && Object.keys(wiring.mcpServers).length > 0;
  checkServerLists(wiring, (servers) => (mustChoose && !servers ? ['required when there are several agents'] : []));
}

/** Only for the options as a whole: on a running host an agent may name a server that is yet to be added. */
export function checkNames(wiring: Wiring): void {
  const [servers, agents] = [Object.keys(wiring.mcpServers), Object.keys(wiring.agents)];
  const unknown = (what: string, name: string, known: string[]) =>
    `no ${what} "${name}". Known: ${known.join(', ') || 'none'}`;
  checkServerLists(wiring, (ids = []) =>
    ids.filter((id) => !servers.includes(id)).map((id) => unknown('server', id, servers)),
  );

  const lines: string[] = [];
  for (const [name, { peers, toolRules, schedules, servers: own = servers }] of Object.entries(wiring.agents)) {
    const mistake = (message: string, ...path: PropertyKey[]) =>
      lines.push(`${z.core.toDotPath(['agents', name, ...path])}: ${message}`);
    if (schedules.length > 0 && own.length === 0) mistake('the agent has no server', 'schedules', 0, 'to');
    for (const [at, peer] of peers.entries())
      if (!agents.includes(peer)) mistake(unknown('agent', peer, agents), 'peers', at);
    for (const [rule, { approvers = [] }] of toolRules.entries())
      for (const [at, approver] of approvers.entries())
        if (!approver.startsWith('*') && !servers.some((id) => approver.startsWith(`${id}/`)))
          mistake(unknown('server', approver.split('/')[0]!, servers), 'toolRules', rule, 'approvers', at);
  }
  if (lines.length > 0) throw new ConfigError(lines.join('\n'));
}
