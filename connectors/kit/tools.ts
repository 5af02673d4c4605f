import { messageOf } from '../../protocol/errors.ts';
import { rpcError, type Fields } from './rpc.ts';

/** Returns the result's text, or a whole MCP result. What it throws becomes a result with `isError`. */
export type ToolHandler = (input: Fields) => string | Fields | Promise<string | Fields>;

export type ConnectorTool =
  ToolHandler | { description?: string; inputSchema?: Fields; annotations?: Fields; handler: ToolHandler };

/** By name. A `null` is no tool. */
export type Tools = Record<string, ConnectorTool | null>;

const described = (tool: ConnectorTool) => (typeof tool === 'function' ? { handler: tool } : tool);

export const listTools = (tools: Tools): Fields[] =>
  Object.entries(tools).flatMap(([name, tool]) => {
    if (!tool) return [];
    const { description = `The ${name} tool.`, inputSchema = { type: 'object' }, annotations } = described(tool);
    return [{ name, description, inputSchema, ...(annotations && { annotations }) }];
  });

export async function callTool(tools: Tools, { name, arguments: input = {} }: Fields): Promise<Fields> {
  const tool = typeof name === 'string' && Object.hasOwn(tools, name) ? tools[name] : undefined;
  if (!tool) throw rpcError(-32602, `There is no tool ${JSON.stringify(name)}.`);
  try {
    const result = await described(tool).handler(input as Fields);
    return typeof result === 'string' ? { content: [{ type: 'text', text: result }] } : result;
  } catch (error) {
    return { content: [{ type: 'text', text: messageOf(error) }], isError: true };
  }
}
