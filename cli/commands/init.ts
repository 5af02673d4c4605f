import type { Command } from 'commander';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, posix, relative, sep } from 'node:path';
import { Refused } from '../../protocol/errors.ts';
import { configOption, examples, type ConfigFlag } from '../options.ts';
import { print } from '../output.ts';

const SCHEMA = 'node_modules/sayso/sayso.schema.json';

const starter = (schema: string) => `// Comments and trailing commas are fine here. Paths are relative to this file.
// "\${NAME}" in any text is read from the environment.
{
  "$schema": ${JSON.stringify(schema)},

  // Histories, drafts and the journal. It holds private messages: keep it out of version control.
  "store": "./data",

  // Chat connectors (MCPL) and plain MCP servers. With none, you can still talk to an agent on the console.
  "mcpServers": {
    // "chat": { "url": "ws://127.0.0.1:9000", "token": "\${CHAT_TOKEN}" },
    // "files": { "command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "./notes"] },
  },

  "agents": {
    "ada": {
      "model": { "provider": "anthropic", "id": "claude-sonnet-4-6", "apiKey": "\${ANTHROPIC_API_KEY}" },
      // "model": { "provider": "openai", "id": "gpt-5", "apiKey": "\${OPENAI_API_KEY}" },
      // "model": { "provider": "openai-compatible", "id": "qwen3", "baseURL": "http://127.0.0.1:11434/v1" },

      "system": "You are Ada. Be brief and kind.",

      // Mentions and direct messages wake the agent. Other messages are stored, and shown at its next turn.
      // "wake": [{ "match": { "channel": "#ops" }, "behavior": { "debounceMs": 2000 } }],

      // One agent, with a history of its own, for each conversation.
      // "forks": true,
    },
  },
}
`;

export function register(program: Command): void {
  program
    .command('init')
    .summary('write a starter config')
    .description('Writes a commented starter config. It never overwrites a file.')
    .addOption(configOption())
    .addHelpText('after', examples('sayso init', 'sayso init --config bots/ada.json'))
    .action(init);
}

async function init({ config }: ConfigFlag, command: Command): Promise<void> {
  const schema = relative(dirname(config), SCHEMA).replaceAll(sep, posix.sep);
  await mkdir(dirname(config), { recursive: true });
  await writeFile(config, starter(schema), { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST' ? new Refused(`${config} exists already, and was left as it is.`) : error;
  });

  const flag = command.getOptionValueSource('config') === 'default' ? '' : ` --config ${JSON.stringify(config)}`;
  print(`Wrote ${config}. Next:

  1. Set ANTHROPIC_API_KEY, or choose another model in the file.
  2. Add your connector under "mcpServers", if you have one.
  3. Check it all:  npx sayso doctor${flag}
  4. Start it:      npx sayso run${flag}`);
}
