import { leadingReasoning } from '../../machines/rules/speech/sift.ts';
import { GO_ON_AFTER_LIMIT, TRUNCATION_MARK } from '../../prompt/notices.ts';
import { addUsage, NO_USAGE, textOf, textPart, type AssistantPart, type Usage } from '../../protocol/messages.ts';
import type { Model, ModelRequest, ModelResult } from '../../protocol/model.ts';

const MAX_CONTINUATIONS = 2;

const endsInText = (content: AssistantPart[]) => content.at(-1)?.type === 'text';

function extend(content: AssistantPart[], text: string): AssistantPart[] {
  return [...content.slice(0, -1), textPart(textOf(content.slice(-1)) + text)];
}

/**
 * A model that reasons in its text does so again when it is asked to go on. In the joined text that would be within a code
 * block, or a second closing tag would take the first part with it.
 */
function afterReasoning(soFar: string, more: string, isCut: boolean): string {
  const [earlier, later] = [leadingReasoning(soFar), leadingReasoning(more)];
  if (earlier?.closed === false) return more;
  const templateOpens = earlier?.opened === false;
  if (later && (later.opened || templateOpens)) return more.slice(later.end).replace(/^\n+/, '');
  return templateOpens && isCut ? '' : more;
}

/** Later reasoning is dropped: a provider takes back only what it sent as one response. */
function added(content: AssistantPart[], more: AssistantPart[], isCut: boolean): AssistantPart[] {
  const parts = more.filter(({ type }) => type !== 'reasoning');
  if (parts[0]?.type !== 'text') return parts;
  const text = afterReasoning(textOf(content), parts[0].text, isCut);
  return text ? parts.with(0, textPart(text)) : parts.slice(1);
}

function join(content: AssistantPart[], [first, ...rest]: AssistantPart[]): AssistantPart[] {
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
    const more = added(content, next.content, next.finish === 'length');
    const isEmpty = next.finish !== 'refusal' && more.length === 0;
    result = { ...result, content: join(content, more), finish: isEmpty ? 'length' : next.finish };
  }
  return { result, usage };
}
