import { keyVariable } from '../../adapters/models/vendors.ts';
import { PROVIDERS, type ModelConfig } from '../../protocol/config.ts';
import { PLATFORM_GUIDES, type PlatformName } from './platforms.ts';

export interface ServerChoice {
  platform: PlatformName;
  url?: string;
  allow: string[];
}

export interface ModelChoice extends Pick<ModelConfig, 'provider' | 'id' | 'baseURL'> {
  hasKey: boolean;
}

export const SUGGESTED_MODELS: Record<ModelConfig['provider'], ModelChoice> = {
  anthropic: { provider: 'anthropic', id: 'claude-sonnet-4-6', hasKey: true },
  openai: { provider: 'openai', id: 'gpt-5', hasKey: true },
  google: { provider: 'google', id: 'gemini-flash-latest', hasKey: true },
  openrouter: { provider: 'openrouter', id: 'anthropic/claude-sonnet-4.6', hasKey: true },
  ollama: { provider: 'ollama', id: 'qwen3', hasKey: false },
  'openai-compatible': {
    provider: 'openai-compatible',
    id: 'my-model',
    baseURL: 'http://127.0.0.1:8000/v1',
    hasKey: false,
  },
};

export const STORE_FOLDER = 'data';

const OTHER_SERVERS = `    // "matrix": { "platform": "matrix", "url": "https://matrix.example.org", "token": "\${MATRIX_TOKEN}" },
    // "chat": { "url": "ws://127.0.0.1:9000", "token": "\${CHAT_TOKEN}" },`;

const variable = (name: string) => `\${${name}}`;

const members = (fields: Record<string, string | undefined>) =>
  Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `"${key}": ${JSON.stringify(value)}`));

function serverEntry({ platform, url, allow }: ServerChoice): string {
  const { urlVariable, secrets, exampleId } = PLATFORM_GUIDES[platform];
  const tokens = Object.fromEntries(secrets.map(({ key, name }) => [key, variable(name)]));
  return `    "${platform}": {
      ${members({ platform, url: url ?? (urlVariable && variable(urlVariable)), ...tokens }).join(',\n      ')},
      // Who may invite it and write to it directly, such as "${exampleId}". "sayso allow" lets in others.
      "allowFrom": ${JSON.stringify(allow)},
    },`;
}

/** The chosen model, and as comments one of each other provider. */
function modelLines(chosen: ModelChoice): string {
  const line = ({ provider, id, baseURL, hasKey }: ModelChoice) =>
    `"model": { ${members({ provider, id, baseURL, apiKey: hasKey ? variable(keyVariable(provider)) : undefined }).join(', ')} },`;
  const others = PROVIDERS.filter((provider) => provider !== chosen.provider);
  return [line(chosen), ...others.map((provider) => `// ${line(SUGGESTED_MODELS[provider])}`)]
    .map((text) => `      ${text}`)
    .join('\n');
}

/** The text of a config. It names each secret by its variable. */
export const starter = (
  schema: string,
  server: ServerChoice | undefined,
  model: ModelChoice,
): string => `// Comments and trailing commas are fine here. Paths are relative to this file.
// "\${NAME}" in any text is read from the environment, or from the .env file beside this one.
{
  "$schema": ${JSON.stringify(schema)},

  // Histories, drafts and the journal. It holds private messages, so .gitignore names it.
  "store": "./${STORE_FOLDER}",

  // Chat connectors (MCPL) and plain MCP servers. With none, you can still talk to an agent on the console.
  "mcpServers": {
${server ? serverEntry(server) : OTHER_SERVERS}
    // "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "./notes"] },
  },

  "agents": {
    "ada": {
${modelLines(model)}

      "system": "You are Ada. Be brief and kind.",

      // Mentions and direct messages wake the agent. Other messages are stored, and shown at its next turn.
      // "wake": [{ "match": { "channel": "#ops" }, "behavior": { "debounceMs": 2000 } }],

      // Each conversation has a history of its own, so nothing said in one reaches another.
      // With false the agent is one mind across them all, and a direct message can come up in a channel.
      "forks": true,
    },
  },
}
`;
