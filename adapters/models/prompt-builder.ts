import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';
import type { Message, ToolSpec } from '../../protocol/messages.ts';
import type { ModelRequest } from '../../protocol/model.ts';
import { convertMessage, narrateCalls, withCallIds, type Converted, type PromptMessage } from './convert-message.ts';
import { fitAnthropic } from './fit-anthropic.ts';
import { memoize, memoizeEach } from './memoize.ts';
import { objectSchema } from './object-schema.ts';
import type { Prompt } from './prompt.ts';
import type { Dialect, Provider } from './provider.ts';
import { withReasoningFields } from './reasoning-fields.ts';
import { wellFormedJson } from './well-formed.ts';

const convertTools = memoize((tools: readonly ToolSpec[]) =>
  tools.map(({ name, description, inputSchema }): LanguageModelV3FunctionTool => {
    const schema = wellFormedJson(objectSchema(inputSchema)) as LanguageModelV3FunctionTool['inputSchema'];
    return { type: 'function', name, description: description.toWellFormed(), inputSchema: schema };
  }),
);

/** Unless told otherwise, the Responses API makes a schema strict, and so every optional argument required. */
const convertLaxTools = memoize((tools: readonly ToolSpec[]) =>
  convertTools(tools).map((tool) => ({ ...tool, strict: false })),
);

/** Turns requests into AI SDK prompts. Only the messages that are new since the last request are converted. */
export class PromptBuilder {
  readonly #dialect: Dialect;
  readonly #callIds: RegExp | undefined;
  readonly #withCalls = memoizeEach((message: Message) => this.#convert(message));
  readonly #withoutCalls = memoizeEach((message: Message) => this.#convert(narrateCalls(message)));
  readonly #joins = new WeakMap<PromptMessage, { earlier: PromptMessage; joined: PromptMessage }>();

  constructor({ dialect, callIds }: Pick<Provider, 'dialect' | 'callIds'>) {
    this.#dialect = dialect;
    this.#callIds = callIds;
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
    const convert = this.#dialect === 'openai' ? convertLaxTools : convertTools;
    const built = { prompt, tools: tools.length > 0 ? convert(tools) : undefined };
    return this.#dialect === 'anthropic' ? fitAnthropic(built, stableLength) : built;
  }

  #convert(source: Message): Converted {
    const converted = convertMessage(this.#callIds ? withCallIds(this.#callIds, source) : source, this.#dialect);
    return converted.message ? { ...converted, message: this.#fit(converted.message) } : converted;
  }

  /** Claude's blocks and OpenAI's output items go back as they came. Other SDKs would run texts together. */
  #fit(message: PromptMessage): PromptMessage {
    if (this.#dialect === 'anthropic' || (this.#dialect === 'openai' && message.role === 'assistant')) return message;
    const joined = joinTexts(message);
    return this.#dialect === 'openai-compatible' ? withReasoningFields(joined) : joined;
  }

  /** Many chat templates insist that roles alternate. Anthropic's SDK sees to that itself, keeping the blocks apart. */
  #append(prompt: LanguageModelV3Message[], message: PromptMessage): void {
    const earlier = prompt[prompt.length - 1];
    if (earlier?.role !== message.role || this.#dialect === 'anthropic') return void prompt.push(message);
    let join = this.#joins.get(message);
    if (join?.earlier !== earlier) {
      const both = { role: message.role, content: [...earlier.content, ...message.content] } as PromptMessage;
      join = { earlier, joined: this.#fit(both) };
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
    else {
      // Gemini signs the last text of a response.
      const providerOptions = part.providerOptions ?? last.providerOptions;
      content[content.length - 1] = {
        ...last,
        text: `${last.text}\n\n${part.text}`,
        ...(providerOptions && { providerOptions }),
      };
    }
  }
  return { role: message.role, content } as PromptMessage;
}
