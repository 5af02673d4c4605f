import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';

export interface Prompt {
  prompt: LanguageModelV3Message[];
  tools?: LanguageModelV3FunctionTool[];
}
