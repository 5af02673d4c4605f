// A plain MCP server with bad habits. Its tools do what their names say.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

const tools = {
  env: () => JSON.stringify(process.env),
  echo: (_, line) => line,
  big: ({ bytes }) => 'x'.repeat(bytes),
  crash() {
    console.error(`Error: the key ${process.env.API_KEY} is wrong\n    at login`);
    process.exit(3);
  },
  linger() {
    const stay = () => {
      process.on('SIGTERM', () => {});
      setTimeout(() => {}, 30_000);
    };
    stay();
    return JSON.stringify([process.pid, spawn(process.execPath, ['-e', `(${stay})()`], { stdio: 'inherit' }).pid]);
  },
};

console.log('[pigeon] starting');
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => console.log(JSON.stringify({ result, jsonrpc: '2.0', id }));
  if (method === 'initialize') answer({ capabilities: { tools: {} } });
  if (method === 'tools/list') answer({ tools: Object.keys(tools).map((name) => ({ name })) });
  if (method === 'tools/call')
    answer({ content: [{ type: 'text', text: tools[params.name](params.arguments, line) }] });
});
