import { CONFIGURED, FEW_ROUNDS, FEW_TOOLS, GUARDED_TOOL, TIME_ZONE, TRUSTED, type AgentSetup } from '../script.ts';

const OTHERS = { tagsNone: ['chat:from-self'] };

const SETTINGS = {
  resident: { forks: false },
  xml: { toolMode: 'xml' },
  eager: { wake: [{ match: OTHERS, behavior: 'wake' }] },
  debounce: { wake: [{ match: OTHERS, behavior: { debounceMs: 2000 } }] },
  'private-think': { sameRoundThinkTextPolicy: 'private' },
  'no-fallback': { fallback: 'none' },
  'few-tools': { allowedTools: FEW_TOOLS },
  'small-budget': { contextBudgetTokens: 3200 },
  'repeat-refused': { retry: { attempts: 1, refusals: 1 } },
  'result-guard': { toolResultGuard: true },
  'no-wrapper-guard': { toolWrapperProseGuard: false },
  'no-rewind': { autoRewind: false },
  'few-rounds': { maxRounds: FEW_ROUNDS },
};

/** The host's options for one agent of a script, but for its model. */
export const agentOptions = (name: string, { servers, mode, traits, shipped, team }: AgentSetup) =>
  Object.assign(
    { system: `You are ${name}.`, servers },
    !shipped && {
      proseRouting: mode,
      retry: { attempts: 1 },
      codeExecution: { timeLimitMs: 20_000, idleReclaimMs: 30_000 },
      toolRules: [{ tools: [GUARDED_TOOL], onlyFor: [TRUSTED] }],
    },
    team && {
      peers: team.peers,
      toolRules: [{ tools: [GUARDED_TOOL], approvers: [TRUSTED], expiresInMs: team.approvalMs }],
      timeZone: TIME_ZONE,
      schedules: team.hasCron ? [CONFIGURED] : [],
    },
    ...traits.map((trait) => SETTINGS[trait]),
  );
