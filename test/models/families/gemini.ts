import { isCall, isText, isThought } from './strict-endpoint.ts';

const names = (content, kind) => content?.parts.flatMap((part) => part[kind]?.name ?? []) ?? [];

/**
 * ai.google.dev/gemini-api/docs/thought-signatures: the first call of a response is signed, or else its last text, and the
 * signature comes back on that part. By the API's errors, the results of parallel calls come in one turn.
 */
export const gemini = {
  path: '/v1/models/gemini-3-flash:streamGenerateContent',
  keyHeader: 'x-goog-api-key',
  overflow: 'The input token count (17000) exceeds the maximum number of tokens allowed (16000).',
  error: (message) => ({ error: { code: 400, status: 'INVALID_ARGUMENT', message } }),

  complaint({ contents }) {
    for (const [at, content] of contents.entries()) {
      const first = content.parts.find((part) => part.functionCall);
      if (first && !first.thoughtSignature)
        return 'Function call is missing a thought_signature in functionCall parts.';
      if (String(names(content, 'functionCall')) !== String(names(contents[at + 1], 'functionResponse')))
        return 'The function responses are not as many as the calls of the turn before.';
    }
  },
  turns: ({ contents }) => contents.filter(({ role }) => role === 'model').map(({ parts }) => parts),
  images: ({ contents }) => contents.flatMap(({ parts }) => parts).flatMap((part) => part.inlineData?.data ?? []),

  respond(blocks, n, promptTokenCount) {
    const chunk = (parts, more) => ({ candidates: [{ content: { role: 'model', parts }, ...more }] });
    const text = blocks.filter(isText).join('\n\n');
    const thoughts = blocks
      .filter((block) => isThought(block) && block.think)
      .map(({ think }) => ({ text: think, thought: true }));
    const signed = { thoughtSignature: `sig${n}` };
    const calls = blocks.filter(isCall).map(({ name, input }, at) => ({
      functionCall: { id: `fc${n}_${at}`, name, args: input },
      ...(at === 0 && signed),
    }));
    // In a stream, the signature of a text comes last, on an empty part. A summary of thoughts is not signed or sent back.
    const last = calls.length > 0 ? calls : [{ text: '', ...signed }];
    const usageMetadata = { promptTokenCount, candidatesTokenCount: 9 };
    return {
      events: [chunk([...thoughts, { text }]), { ...chunk(last, { finishReason: 'STOP' }), usageMetadata }],
      turn: calls.length > 0 ? [...(text ? [{ text }] : []), ...calls] : [{ text, ...signed }],
    };
  },
};
