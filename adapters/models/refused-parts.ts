import { textPart, type Message } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';
import { UNSHOWN_IMAGE } from './convert-message.ts';

interface Remedy {
  complaint: RegExp;
  /** Returns the same message if there is nothing to leave out. `answered`: the model has responded since. */
  apply(message: Message, answered: boolean): Message;
}

function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant' || !message.content.some(({ type }) => type === 'reasoning')) return message;
  return { ...message, content: message.content.filter(({ type }) => type !== 'reasoning') };
}

function withoutImages(message: Message, note: string): Message {
  if (message.role === 'assistant' || !message.content.some(({ type }) => type === 'image')) return message;
  return { ...message, content: message.content.map((part) => (part.type === 'image' ? textPart(note) : part)) };
}

const REMEDIES: Remedy[] = [
  // Claude signs its thinking together with all that came before it, which a summary, a hook or a new tool changes.
  { complaint: /invalid `?signature`? in `?thinking/i, apply: withoutReasoning },
  // Past 20 images, Anthropic refuses large ones that it had been taking.
  {
    complaint: /many-images? requests|too much media|too many images|at most [1-9]\d* image/i,
    apply: (message, answered) => (answered ? withoutImages(message, '[an image that is no longer shown]') : message),
  },
  {
    complaint:
      /support.{0,20}image input|image input is not supported|unknown variant \W*image_url|image_url is only supported|not a multimodal model|at most 0 image/i,
    apply: (message) => withoutImages(message, UNSHOWN_IMAGE),
  },
];

/**
 * A provider may refuse a part of the history that every later request would hold too. This repeats the request without
 * such parts, and goes on leaving them out for as long as their messages are in memory. The history is not changed.
 */
export function leavingOutRefusedParts(model: Model): Model {
  let reduced: WeakMap<Message, Message> | undefined;
  const shown = (message: Message) => reduced?.get(message) ?? message;

  /** Returns whether anything more is left out. */
  function reduce(messages: readonly Message[], remedy: Remedy): boolean {
    const lastResponse = messages.findLastIndex(({ role }) => role === 'assistant');
    let changed = false;
    for (const [index, message] of messages.entries()) {
      const less = remedy.apply(shown(message), index < lastResponse);
      if (less === shown(message)) continue;
      (reduced ??= new WeakMap()).set(message, less);
      changed = true;
    }
    return changed;
  }

  return {
    ...model,
    async infer(request) {
      for (;;) {
        const result = await model.infer(reduced ? { ...request, messages: request.messages.map(shown) } : request);
        const remedy = !result.ok && REMEDIES.find(({ complaint }) => complaint.test(result.failure.detail));
        if (!remedy || !reduce(request.messages, remedy)) return result;
      }
    },
  };
}
