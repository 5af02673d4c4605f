import { textPart, type CallPart, type ContentPart, type Message, type ToolSpec } from '../../protocol/messages.ts';
import { memoize } from './memoize.ts';
import { objectSchema } from './object-schema.ts';
import { escapeMarkup } from './xml-markup.ts';

const LESSON = `# Calling tools

To call tools, end your response with a block like this, with one invoke for each call:

<function_calls>
<invoke name="TOOL">
<parameter name="PARAMETER">VALUE</parameter>
</invoke>
</function_calls>

Write a string as it is, with no quotes or escapes, and any other value as JSON. Then stop: the results arrive in the \
next message, in function_results tags. Never write a result yourself. These tags always count as a call, even in a \
code fence, so to mention one, or to put one in a value, write its "<" as "&lt;".

The tools, one on each line:`;

export const teachTools = memoize((tools: readonly ToolSpec[]): string => {
  const lines = tools.map(({ name, description, inputSchema }) =>
    escapeMarkup(JSON.stringify({ name, description, parameters: objectSchema(inputSchema) })),
  );
  return [LESSON, ...lines].join('\n');
});

/** Writes calls and results as markup, and escapes whatever else looks like it, so that nobody can forge either. */
export const renderMessage = memoize((message: Message): Message => {
  if (message.role === 'user') return { role: 'user', content: message.content.map(escapePart) };
  if (message.role === 'tool') {
    const opening = `<function_results name="${attribute(message.name)}"${message.isError ? ' error="true"' : ''}>`;
    const content = [textPart(opening), ...message.content.map(escapePart), textPart('</function_results>')];
    return { role: 'user', content };
  }
  const written = message.content.filter((part) => part.type !== 'reasoning');
  const text = written.map((part, index) => {
    if (part.type === 'text') return escapeMarkup(part.text);
    const opening = written[index - 1]?.type === 'call' ? '' : '<function_calls>\n';
    return opening + renderCall(part) + (written[index + 1]?.type === 'call' ? '' : '</function_calls>');
  });
  const reasoning = message.content.filter((part) => part.type === 'reasoning');
  return { role: 'assistant', content: [...reasoning, textPart(text.join(''))] };
});

const escapePart = (part: ContentPart) => (part.type === 'text' ? textPart(escapeMarkup(part.text)) : part);

const attribute = (name: string) => name.replace(/["<>]/g, '_');

function renderCall({ name, input }: CallPart): string {
  const parameters = Object.entries(input).map(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value ?? null);
    return `<parameter name="${attribute(key)}">${escapeMarkup(text)}</parameter>\n`;
  });
  return `<invoke name="${attribute(name)}">\n${parameters.join('')}</invoke>\n`;
}
