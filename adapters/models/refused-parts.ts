import type { Remedy } from '../../protocol/events.ts';
import type { Message, ModelFailure, ToolSpec } from '../../protocol/messages.ts';
import type { Model, ModelRequest, ModelResult } from '../../protocol/model.ts';
import { memoize } from './memoize.ts';
import { ABOUT_ALTERNATION, alternating, MESSAGE_REMEDIES, type MessageRemedy } from './message-remedies.ts';
import { blamedTool, RefusedTools, withInWords, type Reductions } from './refused-tools.ts';

/** One way of putting a request. */
interface Attempt {
  /** One for each of the request's. */
  messages: readonly Message[];
  reductions: Reductions;
  alternates: boolean;
  remedies: Remedy[];
  /** The tools that an error named, and those that are in words on a guess. */
  blamed: ToolSpec[];
  suspected?: ToolSpec[];
}

/** Gives nothing if it would change nothing. */
type Change = (attempt: Attempt) => Attempt | undefined;

const applying =
  (remedy: MessageRemedy): Change =>
  (attempt) => {
    const lastResponse = attempt.messages.findLastIndex(({ role }) => role === 'assistant');
    const messages = attempt.messages.map((message, at) => remedy.apply(message, at < lastResponse));
    if (messages.every((message, at) => message === attempt.messages[at])) return undefined;
    return { ...attempt, messages, remedies: [...attempt.remedies, remedy.name] };
  };

const alternate: Change = (attempt) =>
  attempt.alternates || alternating(attempt.messages) === attempt.messages
    ? undefined
    : { ...attempt, alternates: true, remedies: [...attempt.remedies, 'alternation'] };

const suspecting =
  (suspected: ToolSpec[]): Change =>
  (attempt) =>
    suspected.every((tool) => attempt.reductions.has(tool))
      ? undefined
      : {
          ...attempt,
          suspected,
          reductions: withInWords(attempt.reductions, suspected),
          remedies: [...attempt.remedies, 'tool-schema'],
        };

const blaming =
  (tool: ToolSpec): Change =>
  (attempt) => {
    const how = attempt.reductions.has(tool) ? 'left-out' : 'in-words';
    return {
      ...attempt,
      reductions: new Map([...attempt.reductions, [tool, how]]),
      blamed: [...attempt.blamed, tool],
      remedies: [...attempt.remedies, how === 'left-out' ? 'tool' : 'tool-schema'],
    };
  };

/** The change that an error's words point to. */
function pointedTo({ detail }: ModelFailure, attempt: Attempt, tools: RefusedTools): Attempt | undefined {
  const name = blamedTool(detail, tools.offer(attempt.reductions));
  const changes = [
    ...tools.tools.filter((tool) => tool.name === name).map(blaming),
    ...(ABOUT_ALTERNATION.test(detail) ? [alternate] : []),
    ...MESSAGE_REMEDIES.filter(({ complaint }) => complaint?.test(detail)).map(applying),
  ];
  return changes.map((change) => change(attempt)).find(Boolean);
}

/** Each change alone, cheapest first, and then all together. No two are the same request. */
function guesses(attempt: Attempt, suspects: ToolSpec[], mayAlternate: boolean): Attempt[] {
  const changes = [suspecting(suspects), ...MESSAGE_REMEDIES.map(applying), ...(mayAlternate ? [alternate] : [])];
  const all = changes.reduce((sum, change) => change(sum) ?? sum, attempt);
  const signature = ({ messages, reductions, alternates }: Attempt) =>
    `${reductions.size} ${alternates} ${messages.flatMap((message, at) => (message === attempt.messages[at] ? [] : at)).join()}`;
  const seen = new Set([signature(attempt)]);
  return [...changes.flatMap((change) => change(attempt) ?? []), all].filter(
    (each) => !seen.has(signature(each)) && seen.add(signature(each)),
  );
}

/**
 * A provider may refuse a part of a request that every later one would hold too. This repeats the request with less, and
 * remembers only what cured it: for a message, as long as that is in memory. The history is not changed.
 */
export function leavingOutRefusedParts(model: Model): Model {
  const toolsOf = memoize((tools: readonly ToolSpec[]) => new RefusedTools(tools));
  let latestTools: RefusedTools | undefined;
  let reduced: WeakMap<Message, Message> | undefined;
  /** Unknown until a request with a message straight after a result has been taken, one way or the other. */
  let alternates: boolean | undefined;

  function send(request: ModelRequest, attempt: Attempt): Promise<ModelResult> {
    const tools = toolsOf(request.tools).offer(attempt.reductions);
    const messages = attempt.alternates ? alternating(attempt.messages) : attempt.messages;
    if (tools === request.tools && messages === request.messages) return model.infer(request);
    const stable = request.stable && request.stable + messages.length - request.messages.length;
    return model.infer({ ...request, tools, messages, stable });
  }

  function remember({ messages, tools }: ModelRequest, cure: Attempt, tested: ToolSpec[] | undefined): void {
    const known = toolsOf(tools);
    known.areTaken = true;
    if (cure.suspected) known.suspect(cure.suspected);
    else known.clear(tested);
    for (const tool of cure.blamed) known.blame(tool, cure.reductions.get(tool)!);
    if (cure.alternates || (messages.at(-2)?.role === 'tool' && messages.at(-1)?.role === 'user'))
      alternates = cure.alternates;
    if (cure.remedies.length === 0) return;
    for (const [at, message] of cure.messages.entries())
      if (message !== messages[at]) (reduced ??= new WeakMap()).set(messages[at]!, message);
  }

  async function infer(request: ModelRequest): Promise<ModelResult> {
    const tools = toolsOf(request.tools);
    if (request.tools.length > 0) latestTools = tools;
    const { tested, reductions } = tools.next();
    const messages = reduced ? request.messages.map((each) => reduced!.get(each) ?? each) : request.messages;
    let attempt: Attempt = { messages, reductions, alternates: alternates === true, remedies: [], blamed: [] };
    let result = await send(request, attempt);

    for (let next; !result.ok && (next = pointedTo(result.failure, attempt, tools));)
      result = await send(request, (attempt = next));
    if (!result.ok && result.failure.kind === 'rejected') {
      const rejection = result;
      const suspects = tested ?? (tools.areTaken ? [] : [...request.tools]);
      for (attempt of guesses(attempt, suspects, alternates === undefined)) {
        result = await send(request, attempt);
        if (result.ok || result.failure.kind !== 'rejected') break;
        result = rejection;
      }
    }
    if (!result.ok) return result;
    remember(request, attempt, tested);
    return attempt.remedies.length > 0 ? { ...result, remedies: [...new Set(attempt.remedies)] } : result;
  }

  const refusedTools = () =>
    Array.from(latestTools?.offenders ?? [], ([{ name }, how]) => ({ name, isLeftOut: how === 'left-out' }));
  return { ...model, infer, refusedTools };
}
