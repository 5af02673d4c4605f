import { FIRST, SECOND, TOOL } from '../standard/turn.mjs';

const usage = { inputTokens: { total: 100 }, outputTokens: { total: 40 } };

const asks = ({ role, content }) => role === 'user' && content.some(({ text }) => text?.includes('[message]'));

/** The parts of the standard turn's next round, in the AI SDK's form. */
export function nextRound(prompt, callId) {
  // A notice of the host's may follow the tool's result.
  const calls = prompt.findLast((message) => message.role === 'tool' || asks(message))?.role !== 'tool';
  return [
    { type: 'text-start', id: 'text' },
    ...(calls ? FIRST : SECOND).map((delta) => ({ type: 'text-delta', id: 'text', delta })),
    { type: 'text-end', id: 'text' },
    ...(calls
      ? [{ type: 'tool-call', toolCallId: callId, toolName: TOOL.name, input: JSON.stringify(TOOL.input) }]
      : []),
    { type: 'finish', finishReason: { unified: calls ? 'tool-calls' : 'stop', raw: 'stop' }, usage },
  ];
}

/** An AI SDK language model that plays the standard turn at once, and keeps nothing. */
export function instantModel() {
  let calls = 0;
  return {
    specificationVersion: 'v3',
    provider: 'bench',
    modelId: 'instant',
    supportedUrls: {},
    async doStream({ prompt }) {
      const parts = nextRound(prompt, `call_${++calls}`);
      const start = (controller) => {
        for (const part of parts) controller.enqueue(part);
        controller.close();
      };
      return { stream: new ReadableStream({ start }) };
    },
  };
}
