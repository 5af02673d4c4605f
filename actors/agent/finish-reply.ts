import { GO_ON_AFTER_LIMIT, TRUNCATION_MARK } from '../../prompt/notices.ts';
import { addUsage, NO_USAGE, textOf, textPart, type AssistantPart, type Usage } from '../../protocol/messages.ts';
import type { Model, ModelRequest, ModelResult } from '../../protocol/model.ts';

const MAX_CONTINUATIONS = 2;

const endsInText = (content: AssistantPart[]) => content.at(-1)?.type === 'text';

function extend(content: AssistantPart[], text: string): AssistantPart[] {
  return [...content.slice(0, -1), textPart(textOf(content.slice(-1)) + text)];
}

/** Later reasoning is dropped: a provider takes back only what it sent as one response. */
function join(content: AssistantPart[], more: AssistantPart[]): AssistantPart[] {
  const [first, ...rest] = more.filter(({ type }) => type !== 'reasoning');
  if (!first) return content;
  return first.type === 'text' ? [...extend(content, first.text), ...rest] : [...content, first, ...rest];
}

/**
 * One round. Text that stops at the token limit is continued, and the parts are joined. If it is still unfinished it gets
 * a mark. If a continuation fails, so does the round. `usage` is that of all the responses.
 */
export async function inferWhole(
  model: Model,
  request: ModelRequest,
): Promise<{ result: ModelResult; usage: Usage; isMarked?: true }> {
  let result = await model.infer(request);
  let usage = result.ok ? result.usage : NO_USAGE;
  for (let times = 0; result.ok && result.finish === 'length' && endsInText(result.content); times++) {
    const { content } = result;
    const marked = { ...result, content: extend(content, TRUNCATION_MARK) };
    // A request must not hold a call that has no result.
    if (times === MAX_CONTINUATIONS || content.some(({ type }) => type === 'call'))
      return { result: marked, usage, isMarked: true };
    const next = await model.infer({
      ...request,
      stable: request.stable ?? request.messages.length,
      messages: [
        ...request.messages,
        { role: 'assistant', content },
        { role: 'user', content: [textPart(GO_ON_AFTER_LIMIT)] },
      ],
    });
    if (!next.ok) return { result: next, usage };
    usage = addUsage(usage, next.usage);
    const isEmpty = next.finish !== 'refusal' && next.content.every(({ type }) => type === 'reasoning');
    result = { ...result, content: join(content, next.content), finish: isEmpty ? 'length' : next.finish };
  }
  return { result, usage };
}
