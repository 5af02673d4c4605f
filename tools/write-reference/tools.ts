// The tools are read from a real host's requests, so the page says what a model is in fact offered.
import type { AgentOptions } from '../../index.ts';
import { BUILT_IN_NAMES } from '../../protocol/tool-names.ts';
import { call, createTestHost } from '../../testing/index.ts';
import { code, codeList, escaped, table } from './markdown.ts';

const EVERYTHING = { allowedTools: [...BUILT_IN_NAMES], codeExecution: true, peers: ['peer'] };

/** The tools in the first request of an agent with these settings. */
async function offeredTo(ada: Partial<AgentOptions>) {
  const { room, model, idle, stop } = await createTestHost({ agents: { ada, peer: { servers: [] } } });
  model.script(call('skip_reply'));
  await room.mention('general');
  await idle();
  await stop();
  return (model.requests[0]!.options.tools ?? []).filter((tool) => tool.type === 'function');
}

export async function toolTables() {
  const defaults = { forks: await offeredTo({}), residents: await offeredTo({ forks: false }) };
  const all = [...(await offeredTo({ forks: false, ...EVERYTHING })), ...(await offeredTo(EVERYTHING))];
  const rows = BUILT_IN_NAMES.map((name) => {
    const tool = all.find((each) => each.name === name);
    if (!tool) throw new Error(`No agent was offered ${name}. Add the setting that offers it to EVERYTHING.`);
    const { properties = {}, required = [] } = tool.inputSchema;
    const kinds = Object.entries(defaults).filter(([, tools]) => tools.some((each) => each.name === name));
    return [
      code(name),
      kinds.length === 2 ? 'all' : (kinds[0]?.[0] ?? 'none'),
      codeList(Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`))),
      escaped(tool.description ?? ''),
    ];
  });
  return { tools: table(['Tool', 'Offered by default to', 'Arguments', 'What the model is told'], rows) };
}
