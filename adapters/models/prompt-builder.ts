import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';
import type { Message, ToolSpec } from '../../protocol/messages.ts';
import type { ModelRequest } from '../../protocol/model.ts';
import { convertMessage, narrateCalls, type Converted, type PromptMessage } from './convert-message.ts';
import { fitAnthropic } from './fit-anthropic.ts';
import { memoize, memoizeEach } from './memoize.ts';
import { objectSchema } from './object-schema.ts';
import type { Prompt } from './prompt.ts';
import type { Dialect } from './provider.ts';
import { wellFormedJson } from './well-formed.ts';

const convertTools = memoize((tools: readonly ToolSpec[]) =>
  tools.map(({ name, description, inputSchema }): LanguageModelV3FunctionTool => {
    const schema = wellFormedJson(objectSchema(inputSchema)) as LanguageModelV3FunctionTool['inputSchema'];
    return { type: 'function', name, description: description.toWellFormed(), inputSchema: schema };
  }),
);

/** Turns requests into AI SDK prompts. Only the messages that are new since the last request are converted. */
export class PromptBuilder {
  readonly #dialect: Dialect;
  readonly #withCalls = memoizeEach((message: Message) => this.#convert(message));
  readonly #withoutCalls = memoizeEach((message: Message) => this.#convert(narrateCalls(message)));
  readonly #joins = new WeakMap<PromptMessage, { earlier: PromptMessage; joined: PromptMessage }>();

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  build({ system, messages, tools, stable = messages.length }: ModelRequest): Prompt {
    const converted = tools.length > 0 ? this.#withCalls(messages) : this.#withoutCalls(messages);
    const prompt: LanguageModelV3Message[] = system.trim() ? [{ role: 'system', content: system.toWellFormed() }] : [];
    const waiting: PromptMessage[] = [];
    let stableLength = prompt.length;

    for (let index = 0; index < messages.length; index++) {
      const { message, images } = converted[index]!;
      if (message) this.#append(prompt, message);
      if (images) waiting.push(images);
      if (waiting.length > 0 && messages[index + 1]?.role !== 'tool') {
        for (const moved of waiting.splice(0)) this.#append(prompt, moved);
      }
      if (index < stable) stableLength = prompt.length;
    }
    const built = { prompt, tools: tools.length > 0 ? convertTools(tools) : undefined };
    return this.#dialect === 'anthropic' ? fitAnthropic(built, stableLength) : built;
  }

  #convert(source: Message): Converted {
    const converted = convertMessage(source, this.#dialect);
    const { message } = converted;
    return message?.role === 'user' && this.#dialect !== 'anthropic' ? { message: joinTexts(message) } : converted;
  }

  /** Many chat templates insist that roles alternate. Anthropic's SDK sees to that itself, keeping the blocks apart. */
  #append(prompt: LanguageModelV3Message[], message: PromptMessage): void {
    const earlier = prompt[prompt.length - 1];
    if (earlier?.role !== message.role || this.#dialect === 'anthropic') return void prompt.push(message);
    let join = this.#joins.get(message);
    if (join?.earlier !== earlier) {
      const both = { role: message.role, content: [...earlier.content, ...message.content] } as PromptMessage;
      join = { earlier, joined: joinTexts(both) };
      this.#joins.set(message, join);
    }
    prompt[prompt.length - 1] = join.joined;
  }
}

/** One text goes on the wire as a plain string, which is all that some endpoints take. */
function joinTexts(message: PromptMessage): PromptMessage {
  const content: PromptMessage['content'][number][] = [];
  for (const part of message.content) {
    const last = content.at(-1);
    if (last?.type !== 'text' || part.type !== 'text') content.push(part);
    else content[content.length - 1] = { ...last, text: `${last.text}\n\n${part.text}` };
  }
  return { role: message.role, content } as PromptMessage;
}
