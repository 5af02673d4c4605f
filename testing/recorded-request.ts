import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';

export interface RecordedResult {
  name: string;
  text: string;
  isError: boolean;
}

/** One request to a scripted model. Each view is computed when it is read. */
export class RecordedRequest {
  /** Everything that the model was given, such as tool schemas, `temperature` and `abortSignal`. */
  readonly options: LanguageModelV3CallOptions;

  constructor(options: LanguageModelV3CallOptions) {
    this.options = options;
  }

  get prompt(): LanguageModelV3Prompt {
    return this.options.prompt;
  }

  get system(): string {
    return this.prompt.flatMap((message) => (message.role === 'system' ? [message.content] : [])).join('\n');
  }

  /** The names of the tools offered. */
  get tools(): string[] {
    return this.options.tools?.map(({ name }) => name) ?? [];
  }

  /** The conversation's text and tool results. The system prompt, reasoning and arguments are left out. */
  get text(): string {
    return textOf(this.prompt);
  }

  /** The part of `text` that follows the last assistant message: what the model is being asked to answer. */
  get tail(): string {
    return textOf(this.#tail());
  }

  /** The tool results in the tail. */
  get results(): RecordedResult[] {
    return partsOf(this.#tail())
      .filter((part) => part.type === 'tool-result')
      .map(({ toolName, output }) => ({
        name: toolName,
        text: outputText(output),
        isError: output.type.startsWith('error'),
      }));
  }

  #tail(): LanguageModelV3Message[] {
    return this.prompt.slice(this.prompt.findLastIndex(({ role }) => role === 'assistant') + 1);
  }
}

const partsOf = (messages: LanguageModelV3Message[]) =>
  messages.flatMap((message) => (message.role === 'system' ? [] : [...message.content]));

const textOf = (messages: LanguageModelV3Message[]) =>
  partsOf(messages)
    .flatMap((part) => (part.type === 'text' ? part.text : part.type === 'tool-result' ? outputText(part.output) : []))
    .join('\n');

const outputText = (output: LanguageModelV3ToolResultOutput) =>
  output.type === 'text' || output.type === 'error-text' ? output.value : JSON.stringify(output);
