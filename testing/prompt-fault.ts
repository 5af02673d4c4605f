import type { LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider';

/** Stands for a real signature: it holds only while the text is unchanged. */
export const sign = (text: string) => ({ scripted: { signed: text } });

/** Why a real provider would refuse this request, if it would. */
export function promptFault({ prompt, tools = [] }: LanguageModelV3CallOptions): string | undefined {
  const names = tools.map(({ name }) => name);
  const badName = names.find((name, index) => !/^[\w-]{1,64}$/.test(name) || names.indexOf(name) !== index);
  if (badName !== undefined) return `the tool name "${badName}" is illegal or repeated`;
  if (prompt.find(({ role }) => role !== 'system')?.role !== 'user') return 'the first message is not from the user';
  if (prompt.at(-1)?.role === 'assistant') return 'the last message is from the assistant';

  const owed: string[] = [];
  for (const message of prompt) {
    const fault = owed.length > 0 && message.role !== 'tool' ? noResult(owed) : messageFault(message, owed);
    if (fault) return fault;
  }
  return owed.length > 0 ? noResult(owed) : undefined;
}

const noResult = (owed: string[]) => `the call ${owed[0]} is not followed by its result`;

/** Keeps `owed`, the calls that await a result, up to date. */
function messageFault(message: LanguageModelV3Message, owed: string[]): string | undefined {
  if (message.content.length === 0) return `a ${message.role} message is empty`;
  if (message.role === 'system') return undefined;
  for (const part of message.content) {
    if (part.type === 'text' && !/\S/.test(part.text)) return 'a text block is blank';
    if (part.type === 'reasoning' && part.providerOptions?.scripted?.signed !== part.text) {
      return 'reasoning has lost or outlived its signature';
    }
    if (part.type === 'tool-call') owed.push(part.toolCallId);
    if (part.type === 'tool-result') {
      const index = owed.indexOf(part.toolCallId);
      if (index < 0) return `the result for ${part.toolCallId} answers no call`;
      owed.splice(index, 1);
    }
  }
  return undefined;
}
