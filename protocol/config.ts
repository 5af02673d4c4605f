import { z } from 'zod';

export const DEFAULT_STORE = './data';
export const MAX_CONCURRENT = 64;
export const APPROVAL_MS = 86_400_000;
export const MAX_ROUNDS = 100;
export const PLATFORMS = ['matrix', 'slack', 'discord', 'telegram'] as const;

const name = z.string().min(1);
const names = z.array(name);
const ms = z.number().int().positive();
const count = z.number().int().nonnegative();

export const serverConfig = z.strictObject({
  platform: z.enum(PLATFORMS).optional().describe('A built-in connector. It needs `token`, and Matrix needs `url`.'),
  url: name
    .optional()
    .describe("Where the server listens: ws, wss, mcpl, http or https. For a platform, its API's root."),
  token: name.optional().describe('A secret for `url`.'),
  appToken: name.optional().describe("Slack's app-level token, for Socket Mode."),
  access: z
    .enum(['paired', 'open'])
    .default('paired')
    .describe('Who may send direct messages and invitations: known people only, or anyone.'),
  allowFrom: names.default([]).describe('The ids of people who are known without `sayso allow`.'),
  headers: z.record(z.string(), z.string()).optional().describe('HTTP headers for `url`.'),
  command: name.optional().describe('A program to spawn, which speaks on stdio.'),
  args: z.array(z.string()).optional().describe('Arguments for `command`.'),
  env: z.record(z.string(), z.string()).optional().describe('What `command` gets besides a minimal environment.'),
  cwd: name.optional().describe('Where `command` runs. The default is the folder of the config file.'),
  type: z
    .enum(['stdio', 'http', 'streamable-http', 'sse', 'ws'])
    .optional()
    .describe('Accepted as other MCP hosts write it. The transport follows from `url` or `command`.'),
  requestTimeoutMs: ms
    .default(60_000)
    .describe('How long a request to this server may take, or a tool go without reporting progress.'),
  legacyPublish: z
    .boolean()
    .default(false)
    .describe('Allows posts to channels that do not declare where a post lands. Safe only if they have no threads.'),
  legacyPolicy: z
    .boolean()
    .default(false)
    .describe("Trust an MCPL 0.4 server's advertisement without the policy exchange or the `uses` check."),
  sendTools: names.default([]).describe('More tools of this server that post a message.'),
  deny: names.default([]).describe('Capability patterns to withhold from the grant.'),
  allow: names.default([]).describe('Capabilities to grant that are denied by default.'),
  disabledFeatureSets: names.default([]).describe('Feature sets to switch off.'),
});

export const PROVIDERS = ['anthropic', 'openai', 'google', 'openrouter', 'ollama', 'openai-compatible'] as const;

export const modelConfig = z.strictObject({
  provider: z.enum(PROVIDERS).describe('The API to speak.'),
  id: name.describe("The provider's name for the model."),
  baseURL: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("The API's root, such as http://127.0.0.1:8000/v1. Required for openai-compatible."),
  apiKey: z.string().optional().describe('The key. Write it as "${VAR}" to keep it out of the file.'),
  headers: z.record(z.string(), z.string()).optional().describe('More HTTP headers for each request.'),
  maxConcurrent: ms
    .optional()
    .describe(
      `The most open requests, of all agents that use this model at this endpoint. The default is ${MAX_CONCURRENT}.`,
    ),
});

const wakeRule = z.strictObject({
  match: z
    .strictObject({
      server: name.optional().describe('A server id.'),
      channel: name.optional().describe('A channel id, in which `*` matches any text, or a label such as "#ops".'),
      author: name.optional().describe('An author, as an id or as "server/id". `*` matches any text.'),
      tagsAny: names.optional().describe('At least one of these tags. `*` matches any text.'),
      tagsAll: names.optional().describe('All of these tags.'),
      tagsNone: names.optional().describe('None of these tags.'),
    })
    .default({})
    .describe('What the rule applies to. Every part is optional.'),
  behavior: z
    .union(
      [
        z.enum(['wake', 'store']),
        z.strictObject({
          debounceMs: ms.describe('The pause, for each conversation.'),
          maxWaitMs: ms.optional().describe('The longest wait. The default is five pauses.'),
        }),
      ],
      {
        error: 'expected "wake", "store" or { "debounceMs": N }',
      },
    )
    .describe('Wake now, only store, or wake after a pause.'),
});

const people = z.array(z.string().regex(/.\/./, 'expected "server/id"'));

const toolRule = z
  .strictObject({
    tools: names.min(1).describe('The tools that the rule is for. `*` matches any text.'),
    onlyFor: people
      .optional()
      .describe('They run only in a turn whose people are all listed here, as "server/id". `*` matches any text.'),
    approvers: people.optional().describe('Each call waits until one of these people, or the operator, approves it.'),
    expiresInMs: ms.optional().describe('How long a call waits for its approval. The default is a day.'),
  })
  .refine(({ onlyFor, approvers }) => onlyFor ?? approvers, 'give "onlyFor", "approvers" or both');

const schedule = z.strictObject({
  cron: name.describe('Minute, hour, day, month and weekday, in the agent\'s `timeZone`, such as "0 9 * * 1-5".'),
  to: z
    .string()
    .regex(/^[#@]?[^\s#@~]/, 'expected a target, such as "#ops", "@noor" or "server/channel-id"')
    .describe('The conversation to wake, such as "#ops". It is looked up each time.'),
  note: z.string().regex(/\S/, 'expected some text').describe('What the agent is told.'),
});

const apologies = z.strictObject({
  delayed: name
    .default('Sorry, I cannot answer just now. I have your message, and will answer as soon as I can.')
    .describe('Posted once, when a turn has failed or the host has kept someone waiting for two minutes.'),
  failed: name.default('Sorry, I could not answer that. Please ask again.').describe('Posted when the host gives up.'),
});

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const codeExecution = z.strictObject({
  timeLimitMs: ms.default(600_000).describe('The longest that a foreground script may run.'),
  idleReclaimMs: ms.default(300_000).describe('How long an idle interpreter is kept.'),
  python: name.default('python3').describe('The Python 3 program.'),
});

export const agentConfig = z.strictObject({
  model: modelConfig.describe('The model that the agent thinks with.'),
  fallbackModels: z.array(modelConfig).default([]).describe('Tried in order when the model before has failed a turn.'),
  system: z.string().default('').describe('The system prompt. Sayso appends how speech works here.'),
  servers: names.optional().describe('The servers it hears and uses. Required with several agents; otherwise all.'),
  proseRouting: z
    .enum(['locus', 'hybrid', 'explicit', 'disabled'])
    .default('locus')
    .describe('Whether prose goes to the route, or to a target that the model names.'),
  sameRoundThinkTextPolicy: z
    .enum(['public', 'private'])
    .default('public')
    .describe('Whether a call of `think` keeps the text beside it private.'),
  allowedTools: names
    .optional()
    .describe('The only tools that it may call, built-in ones too. `*` matches any text. The default is all.'),
  timeZone: name
    .refine(isTimeZone, 'expected a time zone, such as "Europe/Oslo"')
    .optional()
    .describe("The zone in which it is told the time, and its schedules run. The default is the machine's."),
  apologies: z
    .union([z.literal(false), apologies])
    .prefault({})
    .describe('The fixed lines for someone who is kept waiting, or false for none.'),
  maxRounds: ms
    .default(MAX_ROUNDS)
    .describe('The rounds of a turn that may call tools. One more follows, which may not.'),
  toolRules: z
    .array(toolRule)
    .default([])
    .describe('Tools that run only for some people, or only once approved. Every rule must hold.'),
  peers: names.default([]).describe('The agents that it can ask, with `agent_ask`.'),
  limits: z
    .strictObject({
      tokensPerDay: ms.optional().describe('Input and output tokens in 24 hours, with those of its forks.'),
      turnsPerPersonPerHour: ms.optional().describe('The turns that one person can start in an hour.'),
    })
    .default({})
    .describe('Caps on what it spends. When one is reached, messages wait.'),
  schedules: z.array(schedule).default([]).describe('Notes that wake a conversation at set times.'),
  wake: z.array(wakeRule).default([]).describe('Which messages wake it. The first rule that matches decides.'),
  fallback: z
    .enum(['last-message', 'none'])
    .default('last-message')
    .describe('Where it speaks when woken by something that names no conversation.'),
  codeExecution: z
    .union([z.boolean(), codeExecution])
    .default(false)
    .transform((value) => (value === true ? codeExecution.parse({}) : value))
    .describe('Offers `code_execution`, which runs Python with no sandbox.'),
  forks: z
    .boolean()
    .default(true)
    .describe('A history of its own for each conversation. False gives one for all of them, direct messages too.'),
  toolMode: z.enum(['native', 'xml']).default('native').describe('`xml` is for models without native tool calls.'),
  contextBudgetTokens: z.number().int().min(1000).default(150_000).describe('The prompt size that starts compaction.'),
  maxOutputTokens: ms.optional().describe("The longest response. The default is the provider's."),
  temperature: z.number().min(0).optional().describe("The default is the provider's."),
  providerOptions: z
    .record(z.string(), z.record(z.string(), z.json()))
    .optional()
    .describe('AI SDK provider options, such as { "anthropic": { "thinking": … } }.'),
  retry: z
    .strictObject({
      attempts: count.default(3).describe('Retries after a transient provider error. A 429 uses up none.'),
      baseDelayMs: count
        .default(1000)
        .describe('The first delay. Each later one doubles, and jitter takes up to a quarter off.'),
      refusals: count.default(0).describe('How often a refused request is repeated.'),
    })
    .prefault({})
    .describe('What to do about provider trouble.'),
  toolResultGuard: z.boolean().default(false).describe('After a refusal, withdraw the newest tool results and retry.'),
  toolWrapperProseGuard: z
    .boolean()
    .default(true)
    .describe('Withhold the text of a round that writes a tool call as text.'),
  autoRewind: z.boolean().default(true).describe('After a refusal, hide the newest exchange and go on.'),
});

/** The command reads these files, and gives the library `system` and `tools`. */
const agentInFile = agentConfig.extend({
  systemFile: name.optional().describe('A UTF-8 file that holds the system prompt, in place of `system`.'),
  toolsFrom: names.optional().describe('JavaScript modules that export tools of your own.'),
});

export const agentName = z.string().regex(/^[\p{L}\p{N}][\p{L}\p{N} _.-]*$/u, {
  error: 'a name is letters, digits, spaces, "_", "." and "-", and starts with a letter or digit',
});

/** The config file. The library's options are these, with room for objects and functions. */
export const fileConfig = z.strictObject({
  $schema: z.string().optional().describe('For editors.'),
  store: name.default(DEFAULT_STORE).describe('The folder that holds everything Sayso remembers.'),
  stopTimeoutMs: ms.default(10_000).describe('The longest that a clean stop may take.'),
  retentionDays: z
    .number()
    .positive()
    .default(30)
    .describe('How long the journal, seen message ids and closed drafts are kept.'),
  historyDays: z
    .number()
    .positive()
    .optional()
    .describe("How long an idle fork is kept. By default, for ever. A resident's history does not expire."),
  unloadAfterMs: ms
    .default(60_000)
    .describe('How long an idle agent stays in memory. Beyond 500 idle ones, the oldest leave sooner.'),
  metricsPort: z
    .number()
    .int()
    .min(1)
    .max(65_535)
    .optional()
    .describe('Serves `/healthz` and `/metrics` on this port of 127.0.0.1.'),
  mcpServers: z.record(name, serverConfig).default({}).describe('MCPL connectors and plain MCP servers, by id.'),
  agents: z.record(agentName, agentInFile).default({}).describe('Agents, by name.'),
});

export type ServerConfig = z.output<typeof serverConfig>;
export type ModelConfig = z.output<typeof modelConfig>;
export type AgentConfig = z.output<typeof agentConfig>;
export type WakeRule = z.output<typeof wakeRule>;
export type Limits = AgentConfig['limits'];
export type CodeExecutionConfig = z.output<typeof codeExecution>;
export type ProseMode = AgentConfig['proseRouting'];
