/** The plain MCP of a connection: listing tools, and reading their results. */
import { z } from 'zod';
import { contentBlock } from '../../protocol/mcpl-content.ts';
import { BLOCKS_LIMIT, hasTooManyBlocks, MAX_BLOCKS } from '../../protocol/mcpl-limits.ts';
import { fieldsOf, firstIssue, lenient, record } from '../../protocol/mcpl-fields.ts';
import { textPart, type ListedTool, type ToolOutput } from '../../protocol/messages.ts';
import { contentParts } from './content-parts.ts';
import type { Answer } from './contract.ts';
import type { CallContext } from './handler.ts';
import type { Peer, RequestOptions } from './peer.ts';

const MAX_PAGES = 100;
const MAX_TOOLS = 10_000;
const MAX_CONTINUATIONS = 10;

const page = z.object({ tools: z.array(z.unknown()), nextCursor: lenient(z.string()) });

const tool = z
  .object({
    name: z.string().min(1),
    description: z.string().catch(''),
    inputSchema: lenient(record),
    annotations: lenient(record),
  })
  .transform(({ annotations, ...spec }): ListedTool => ({
    ...spec,
    // Providers reject a whole request over one schema that is not of an object.
    inputSchema: { properties: {}, ...spec.inputSchema, type: 'object' },
    // MCP's default for the hint is true, which says nothing of a tool whose server has given none.
    ...(annotations?.destructiveHint === true && annotations.readOnlyHint !== true && { destructive: true }),
  }));

export async function listTools({ peer, reporter }: CallContext): Promise<ListedTool[] | { failure: string }> {
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<string>();
  for (let params = {}; ;) {
    const answer = await peer.request('tools/list', params);
    if (answer.kind !== 'result') return { failure: answer.detail };
    const { data, error } = page.safeParse(answer.result);
    if (error) return { failure: firstIssue(error).reason };
    for (const listed of data.tools.slice(0, MAX_TOOLS - tools.size)) {
      const read = tool.safeParse(listed);
      if (read.error) reporter.note(`a tool was left out: ${firstIssue(read.error).reason}`);
      else tools.set(read.data.name, read.data);
    }
    const cursor = data.nextCursor;
    if (tools.size >= MAX_TOOLS || (cursor && (cursors.has(cursor) || cursors.size + 1 >= MAX_PAGES))) {
      reporter.note(`the tool list was cut: it repeats, or reaches ${MAX_PAGES} pages or ${MAX_TOOLS} tools`);
      break;
    }
    if (!cursor) break;
    cursors.add(cursor);
    params = { cursor };
  }
  return [...tools.values()];
}

/** A stateless server may answer with its work so far, to be given back. It may ask for input too, but Sayso offers none. */
export async function runTool(peer: Peer, params: object, options: RequestOptions): Promise<Answer> {
  let answer = await peer.request('tools/call', params, options);
  for (let round = 0; answer.kind === 'result'; round++) {
    const { resultType = 'complete', inputRequests, requestState } = fieldsOf(answer.result);
    if (!peer.meta || resultType === 'complete') break;
    if (resultType !== 'input_required')
      return { kind: 'lost', detail: 'its result is of a type that Sayso does not know' };
    if (Object.keys(fieldsOf(inputRequests)).length > 0)
      return { kind: 'lost', detail: 'the tool asked for input, which Sayso cannot give' };
    if (round === MAX_CONTINUATIONS)
      return { kind: 'lost', detail: `the tool was unfinished after ${round} continuations` };
    answer = await peer.request('tools/call', { ...params, requestState }, options);
    // The earlier rounds did run.
    if (answer.kind === 'unsent') return { kind: 'lost', detail: answer.detail };
  }
  return answer;
}

/** `doubt` means that the tool may have acted, although no result says so. */
export function toolOutput(answer: Answer): ToolOutput & { doubt: boolean } {
  if (answer.kind !== 'result') {
    const doubt = answer.kind !== 'unsent';
    const text = doubt ? 'The call failed, and may or may not have taken effect' : 'The call was not made';
    return { content: [textPart(`${text}: ${answer.detail}`)], isError: true, doubt };
  }
  const { content, structuredContent, isError } = fieldsOf(answer.result);
  const blocks = (Array.isArray(content) ? content.slice(0, MAX_BLOCKS) : []).map(
    (block) => contentBlock.safeParse(block).data ?? { type: 'reference' as const, kind: 'unreadable content' },
  );
  const parts = contentParts(blocks);
  // The tool has acted, so its result is cut and not refused.
  if (hasTooManyBlocks(content)) parts.push(textPart(`[the rest is left out: ${BLOCKS_LIMIT}]`));
  if (structuredContent != null) {
    // Servers are told to repeat a structured result as text, and most do. The model needs it once.
    const json = JSON.stringify(structuredContent);
    const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []));
    if (!texts.some((text) => repeats(text, structuredContent, json))) parts.push(textPart(json));
  }
  return { content: parts.length > 0 ? parts : [textPart('(no output)')], isError: isError === true, doubt: false };
}

/** Whether `text` is the structured result as JSON, or is its only value. */
function repeats(text: string, structured: unknown, json: string): boolean {
  const values = Object.values(fieldsOf(structured));
  const squeeze = (spaced: string) => spaced.replace(/\s+/g, '');
  return (values.length === 1 && values[0] === text) || squeeze(text) === squeeze(json);
}
