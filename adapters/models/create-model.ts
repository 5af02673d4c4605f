import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../protocol/config.ts';
import type { Model } from '../../protocol/model.ts';
import { monotonic, type Clock } from '../clock.ts';
import { classifyError } from './classify-error.ts';
import type { LanguageModel, StreamingModel } from './language-model.ts';
import { PromptBuilder } from './prompt-builder.ts';
import { providerOf } from './provider.ts';
import { leavingOutRefusedParts } from './refused-parts.ts';
import { probingServerErrors } from './server-errors.ts';
import { streamRound } from './stream-round.ts';
import { withXmlTools } from './xml-tools.ts';

export interface ModelOptions {
  clock: Clock;
  toolMode: 'native' | 'xml';
  providerOptions?: SharedV3ProviderOptions;
}

/** Adapts a configured provider, or any AI SDK language model. Nothing is loaded before the first request. */
export function createModel(source: ModelConfig | LanguageModel, options: ModelOptions): Model {
  const { clock, toolMode } = options;
  const timeouts = monotonic(clock);
  const provider = providerOf(source, options.providerOptions);
  const builder = new PromptBuilder(provider);
  // While Claude thinks unseen it sends only pings, which the SDK passes on in no other way.
  const includeRawChunks = provider.dialect === 'anthropic';
  const loaded: { live?: StreamingModel; batched?: StreamingModel } = {};

  const plain: Model = {
    id: provider.id,
    vendor: provider.vendor,
    infer: (request) =>
      streamRound({
        clock: timeouts,
        signal: request.signal,
        onText: request.onText,
        classify: (error) => classifyError(error, clock.now(), provider.secrets),
        async open(abortSignal) {
          const { prompt, tools } = builder.build(request);
          const { maxOutputTokens, temperature } = request;
          const providerOptions = provider.options;
          const model = request.onText
            ? (loaded.live ??= await provider.load())
            : (loaded.batched ??= await provider.load(timeouts));
          return model.doStream({
            prompt,
            tools,
            maxOutputTokens,
            temperature,
            providerOptions,
            abortSignal,
            includeRawChunks,
          });
        },
      }),
  };
  const model = leavingOutRefusedParts(probingServerErrors(plain));
  return toolMode === 'xml' ? withXmlTools(model, clock) : model;
}
