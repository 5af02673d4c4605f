import { Option, type Command } from 'commander';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, posix, relative, sep } from 'node:path';
import { PLATFORMS } from '../../protocol/config.ts';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print } from '../output.ts';

const SCHEMA = 'node_modules/sayso/sayso.schema.json';

interface Flags extends ConfigFlag {
  platform?: (typeof PLATFORMS)[number];
  url?: string;
  allow?: string[];
}

const OTHER_SERVERS = `    // "matrix": { "platform": "matrix", "url": "https://matrix.example.org", "token": "\${MATRIX_TOKEN}" },
    // "chat": { "url": "ws://127.0.0.1:9000", "token": "\${CHAT_TOKEN}" },`;

const matrixEntry = ({ url = '${MATRIX_URL}', allow = [] }: Flags) => `    "matrix": {
      "platform": "matrix",
      "url": ${JSON.stringify(url)},
      "token": "\${MATRIX_TOKEN}",
      // Who may invite it and write to it directly, such as "@noor:example.org". "sayso allow" lets in others.
      "allowFrom": ${JSON.stringify(allow)},
    },`;

const matrixSteps = ({ url }: Flags) => [
  `Register an account for the agent on your homeserver, as you would for a person.`,
  ...(url ? [] : ["Set MATRIX_URL to the homeserver's address, such as https://matrix.example.org."]),
  `Log in as that account, and set MATRIX_TOKEN to the "access_token" of the answer:

       curl ${url ? `'${url.replace(/\/+$/, '').replaceAll("'", '%27')}` : `"$MATRIX_URL"'`}/_matrix/client/v3/login' \\
         -d '{"type":"m.login.password","identifier":{"type":"m.id.user","user":"NAME"},"password":"PASSWORD"}'
`,
];

const starter = (
  schema: string,
  servers: string,
) => `// Comments and trailing commas are fine here. Paths are relative to this file.
// "\${NAME}" in any text is read from the environment.
{
  "$schema": ${JSON.stringify(schema)},

  // Histories, drafts and the journal. It holds private messages: keep it out of version control.
  "store": "./data",

  // Chat connectors (MCPL) and plain MCP servers. With none, you can still talk to an agent on the console.
  "mcpServers": {
${servers}
    // "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "./notes"] },
  },

  "agents": {
    "ada": {
      "model": { "provider": "anthropic", "id": "claude-sonnet-4-6", "apiKey": "\${ANTHROPIC_API_KEY}" },
      // "model": { "provider": "openai", "id": "gpt-5", "apiKey": "\${OPENAI_API_KEY}" },
      // "model": { "provider": "google", "id": "gemini-flash-latest", "apiKey": "\${GEMINI_API_KEY}" },
      // "model": { "provider": "openrouter", "id": "anthropic/claude-sonnet-4.6", "apiKey": "\${OPENROUTER_API_KEY}" },
      // "model": { "provider": "ollama", "id": "qwen3" },
      // "model": { "provider": "openai-compatible", "id": "my-model", "baseURL": "http://127.0.0.1:8000/v1" },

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

export function register(program: Command): void {
  program
    .command('init')
    .summary('write a starter config')
    .description('Writes a commented starter config. It never overwrites a file.')
    .addOption(new Option('--platform <name>', 'add a built-in connector').choices(PLATFORMS))
    .option('--url <url>', "the homeserver's address")
    .option('--allow <id...>', 'the people who may invite it and write to it directly')
    .addOption(configOption())
    .addHelpText(
      'after',
      examples('sayso init', 'sayso init --platform matrix --url https://matrix.example.org --allow @noor:example.org'),
    )
    .action(init);
}

async function init(flags: Flags, command: Command): Promise<void> {
  const { config, platform, url, allow } = flags;
  if (!platform && (url ?? allow)) command.error('error: --url and --allow need --platform');
  const schema = relative(dirname(config), SCHEMA).replaceAll(sep, posix.sep);
  const text = starter(schema, platform ? matrixEntry(flags) : OTHER_SERVERS);
  await mkdir(dirname(config), { recursive: true });
  await writeFile(config, text, { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST' ? new Refused(`${config} exists already, and was left as it is.`) : error;
  });

  const flag = command.getOptionValueSource('config') === 'default' ? '' : ` --config ${JSON.stringify(config)}`;
  const steps = [
    'Set ANTHROPIC_API_KEY, or choose another model in the file.',
    ...(platform ? matrixSteps(flags) : ['Add your connector under "mcpServers", if you have one.']),
    `Check it all:  npx sayso doctor${flag}`,
    `Start it:      npx sayso run${flag}`,
    ...(platform ? ['Invite the account to a room that is not encrypted, and mention it there.'] : []),
  ];
  print(`Wrote ${config}. Next:\n\n${steps.map((step, index) => `  ${index + 1}. ${step}`).join('\n')}`);
}
