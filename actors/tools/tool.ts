import type { z } from 'zod';
import { within } from '../../adapters/clock.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { ContentPart } from '../../protocol/messages.ts';
import type { CallResult } from './call-site.ts';
import { handler, refuse, reply, type Handler } from './handler.ts';
import { asTool } from './inside-tool.ts';

const DEFAULT_TIMEOUT_MS = 600_000;

export interface ToolContext {
  agentName: string;
  /** The conversation that the turn is answering, when there is exactly one. */
  conversation: Conversation | undefined;
  /** Whom the turn answers, each as `server/id`, or `operator` for a local surface. Empty in a turn that nobody caused. */
  people: readonly string[];
  /** The call's id in this agent's traces. No other call of the agent has it. */
  callId: string;
  /** Aborts when its time is up, the turn is ended or the host stops. A result after that is dropped. */
  signal: AbortSignal;
}

/** A tool that runs in the host's own process. */
export interface Tool<Schema extends z.ZodType = z.ZodType> {
  name: string;
  description: string;
  /** A zod object. Arguments that do not fit give the model an error, and `run` is not called. */
  input: Schema;
  /** The longest that the turn waits for it. The default is ten minutes. */
  timeoutMs?: number;
  /**
   * Called at most once for each call, after the call is on disk. Return a string, any JSON value, or
   * `{ content: [text, image and file parts] }`. What it throws reaches the model as an error.
   */
  run(input: z.output<Schema>, context: ToolContext): unknown;
}

/** Defines a tool, with the type of its arguments taken from its schema. */
export const tool = <Schema extends z.ZodType>(definition: Tool<Schema>): Tool<Schema> => definition;

function isPart(part: unknown): part is ContentPart {
  const { type, text, data, mimeType } = (part ?? {}) as Record<string, unknown>;
  return type === 'text'
    ? typeof text === 'string'
    : (type === 'image' || type === 'file') && typeof data === 'string' && typeof mimeType === 'string';
}

function resultOf(value: unknown): CallResult {
  const { content, isError } = (value ?? {}) as Record<string, unknown>;
  if (Array.isArray(content) && content.length > 0 && content.every(isPart))
    return { content, isError: isError === true };
  return reply(typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.'));
}

export const handlerOf = (own: Tool): Handler =>
  handler({
    name: own.name,
    description: own.description,
    input: own.input,
    async run(input, site) {
      const { agent, clock, signal, turn, people, traceId } = site;
      const { timeoutMs = DEFAULT_TIMEOUT_MS } = own;
      const { candidates = [] } = turn?.route ?? {};
      const conversation = agent.home ?? (candidates.length === 1 ? candidates[0]!.conversation : site.approvedIn);
      // Made only for a tool that asks for it, since a signal costs more than the rest of a call.
      let abort: AbortController | undefined;
      let givenUp = false;
      const context: ToolContext = {
        agentName: agent.id,
        conversation,
        people: [...people],
        callId: traceId,
        get signal() {
          abort ??= new AbortController();
          if (givenUp) abort.abort();
          return abort.signal;
        },
      };
      const { value, end } = asTool(site, () => own.run(input, context));
      if (typeof (value as PromiseLike<unknown> | null)?.then !== 'function') {
        end();
        return resultOf(value);
      }
      const result = await within(clock, timeoutMs, Promise.resolve(value).then(resultOf), signal).finally(end);
      givenUp = !result;
      if (givenUp) abort?.abort();
      return (
        result ?? {
          doubt: true,
          ...refuse(`${own.name} gave no result within ${timeoutMs} ms. It may still take effect.`),
        }
      );
    },
  });
