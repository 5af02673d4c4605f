import type { ToolSpec } from '../../protocol/messages.ts';
import { channelAcknowledge, channelClose, channelList, channelPublish } from './channel-tools.ts';
import type { Handler } from './handler.ts';

const PLACE = ['channelId', 'serverId', 'threadId'];

function withoutPlace({ spec }: Handler, description: string): ToolSpec {
  const properties = Object.entries(spec.inputSchema.properties as object).filter(([name]) => !PLACE.includes(name));
  return { ...spec, description, inputSchema: { ...spec.inputSchema, properties: Object.fromEntries(properties) } };
}

/**
 * A fork reaches only its home, so its model is not told how to name a place, nor of the tools that choose between
 * places, unless `allowedTools` names them. A call that uses them still runs.
 */
export function specInFork(handler: Handler, isNamed: (tool: string) => boolean): ToolSpec | [] {
  if (handler === channelList || handler === channelClose) return isNamed(handler.spec.name) ? handler.spec : [];
  if (handler === channelPublish) return withoutPlace(handler, 'Post a message in your conversation.');
  return handler === channelAcknowledge ? withoutPlace(handler, handler.spec.description) : handler.spec;
}
