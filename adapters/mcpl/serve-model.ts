import { z } from 'zod';
import { isBlank, textOrContent } from '../../protocol/mcpl-content.ts';
import { fieldsOf, firstIssue, lenient } from '../../protocol/mcpl-fields.ts';
import { textOf, textPart, type Message } from '../../protocol/messages.ts';
import { modelInfoOf } from '../../protocol/model.ts';
import { after } from '../clock.ts';
import { contentParts } from './content-parts.ts';
import { checkFeatureSet } from './grant.ts';
import type { Handler } from './handler.ts';
import { CODE, failure, invalidParams, refuse } from './reply.ts';

const inferenceRequest = z.object({
  stream: lenient(z.boolean()),
  messages: z.array(
    z.object({
      role: z.enum(['system', 'user', 'assistant']),
      content: textOrContent.refine((blocks) => !isBlank(blocks), 'must not be blank').transform(contentParts),
    }),
  ),
  preferences: lenient(z.object({ maxTokens: lenient(z.int().positive()), temperature: lenient(z.number().min(0)) })),
});

const MAX_INFERENCES = 4;

const noModel = () => refuse(CODE.unavailable, 'unavailable', 'no agent uses this server, so it has no model');

export const serveModelInfo: Handler = (_, { host }) => {
  const found = host.model();
  if (!found) return noModel();
  return { result: modelInfoOf(found.model, found.contextWindow) };
};

export const serveInference: Handler = async ({ params, id }, context) => {
  const { host, peer, clock, settings, signal } = context;
  if (id === undefined) return failure(CODE.invalidRequest, 'a notification cannot be answered, so no model was run');
  const denial = checkFeatureSet(context.grant, fieldsOf(params).featureSet, 'inferenceRequest');
  if (denial) return denial;
  if (context.assembling > 0) {
    return refuse(CODE.notGranted, 'not_permitted', 'no inference while a hook or a render is unanswered');
  }
  const { data, error } = inferenceRequest.safeParse(params);
  if (error) return invalidParams(firstIssue(error));
  const messages = data.messages.flatMap(({ role, content }): Message[] => {
    if (role === 'system') return [];
    return [role === 'user' ? { role, content } : { role, content: [textPart(textOf(content))] }];
  });
  if (messages[0]?.role !== 'user' || messages.at(-1)?.role !== 'user') {
    return invalidParams({ field: 'messages', reason: 'messages: must start and end with a user message' });
  }
  const model = host.model()?.model;
  if (!model) return noModel();
  if (context.inferring >= MAX_INFERENCES) {
    return refuse(
      CODE.unavailable,
      'unavailable',
      `a server may have ${MAX_INFERENCES} inference requests open at once`,
    );
  }

  let index = 0;
  const onText = (delta: string) => {
    if (!data.stream || !context.grant.capabilities.includes('inferenceRequest.streaming')) return;
    peer.notify('inference/chunk', { requestId: id, index: index++, delta });
  };
  const run = new AbortController();
  const stop = () => {
    cancelDeadline();
    signal.removeEventListener('abort', stop);
    run.abort();
  };
  const cancelDeadline = after(clock, settings.requestTimeoutMs, stop);
  signal.addEventListener('abort', stop);
  context.inferring++;
  const answer = await model
    .infer({
      system: textOf(data.messages.flatMap(({ role, content }) => (role === 'system' ? content : []))),
      messages,
      tools: [],
      maxOutputTokens: data.preferences?.maxTokens,
      temperature: data.preferences?.temperature,
      signal: run.signal,
      onText,
    })
    .finally(() => context.inferring--);
  const timedOut = run.signal.aborted;
  stop();

  if (!answer.ok) {
    return failure(
      CODE.internal,
      timedOut ? `the model took over ${settings.requestTimeoutMs} ms` : answer.failure.detail,
    );
  }
  if (answer.finish === 'refusal') return failure(CODE.internal, 'the provider refused the request');
  const { inputTokens, outputTokens } = answer.usage;
  return {
    result: {
      // Joined as the chunks are, with nothing between.
      content: answer.content.map((part) => (part.type === 'text' ? part.text : '')).join(''),
      model: model.id,
      finishReason: answer.finish === 'length' ? 'max_tokens' : 'end_turn',
      usage: { inputTokens, outputTokens },
    },
  };
};
