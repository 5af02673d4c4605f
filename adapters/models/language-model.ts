import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3Message } from '@ai-sdk/provider';

/** As much of specification v4 as identifies it. The package that has its types needs Node 22. */
interface LanguageModelV4 {
  readonly specificationVersion: 'v4';
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** An AI SDK language model that Sayso can use. */
export type LanguageModel = LanguageModelV3 | LanguageModelV4;

/** All that the adapter calls. */
export type StreamingModel = Pick<LanguageModelV3, 'doStream'>;

/** Why a model cannot be used, if it cannot. Another specification would fail in silence, as by losing images. */
export function specificationMistake({ specificationVersion, provider, modelId }: LanguageModel): string | undefined {
  if (['v3', 'v4'].includes(specificationVersion)) return undefined;
  const has = specificationVersion ? `has specification ${specificationVersion}` : 'has no "specificationVersion"';
  return `the model ${provider} ${modelId} ${has}, and Sayso takes v3 (AI SDK 6) and v4 (AI SDK 7)`;
}

/** Of what Sayso sends and reads, the two specifications differ only in how a prompt holds a file. */
export function asV3(model: LanguageModel): StreamingModel {
  if (model.specificationVersion !== 'v4') return model;
  return {
    doStream: (options: LanguageModelV3CallOptions) =>
      model.doStream({ ...options, prompt: options.prompt.map(v4Message) } as never) as ReturnType<
        StreamingModel['doStream']
      >,
  };
}

const v4File = ({ mediaType, data }: { mediaType: string; data: unknown }) => ({
  type: 'file',
  mediaType,
  data: { type: 'data', data },
});

function v4Message(message: LanguageModelV3Message): object {
  if (message.role === 'system' || message.role === 'assistant') return message;
  const content = message.content.map((part) => {
    if (part.type === 'file') return { ...part, ...v4File(part) };
    if (part.type !== 'tool-result' || part.output.type !== 'content') return part;
    const value = part.output.value.map((each) =>
      each.type === 'image-data' || each.type === 'file-data' ? { ...each, ...v4File(each) } : each,
    );
    return { ...part, output: { ...part.output, value } };
  });
  return { ...message, content };
}
