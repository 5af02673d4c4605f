import type { Remedy } from '../../protocol/events.ts';
import { textPart, type Message } from '../../protocol/messages.ts';
import { UNSHOWN_IMAGE } from './convert-message.ts';

export interface MessageRemedy {
  name: Remedy;
  /** Words that point to it. They only bring it forward: after a rejection, every remedy is tried. */
  complaint?: RegExp;
  /** Returns the same message if there is nothing to leave out. `answered`: the model has responded since. */
  apply(message: Message, answered: boolean): Message;
}

function withoutReasoning(message: Message): Message {
  if (message.role !== 'assistant' || !message.content.some(({ type }) => type === 'reasoning')) return message;
  return { ...message, content: message.content.filter(({ type }) => type !== 'reasoning') };
}

function withoutImages(message: Message, note = UNSHOWN_IMAGE): Message {
  if (message.role === 'assistant' || !message.content.some((part) => 'data' in part)) return message;
  return { ...message, content: message.content.map((part) => ('data' in part ? textPart(note) : part)) };
}

/** Cheapest first. */
export const MESSAGE_REMEDIES: MessageRemedy[] = [
  // Past 20 images, Anthropic refuses large ones that it had been taking.
  {
    name: 'images',
    complaint: /many-images? requests|too much media|too many images|at most [1-9]\d* image/i,
    apply: (message, answered) =>
      answered ? withoutImages(message, '[an attachment that is no longer shown]') : message,
  },
  {
    name: 'images',
    complaint: /could not process image|(invalid|unsupported) image|image exceeds/i,
    apply: (message, answered) => (answered ? message : withoutImages(message)),
  },
  {
    name: 'images',
    complaint:
      /support.{0,20}image input|image input is not supported|unknown variant \W*image_url|image_url is only supported|not a multimodal model|at most 0 image/i,
    apply: (message) => withoutImages(message),
  },
  // Claude signs its thinking together with all that came before it, which a summary, a hook or a new tool changes.
  { name: 'reasoning', complaint: /invalid `?signature`? in `?thinking|encrypted content/i, apply: withoutReasoning },
];

export const ABOUT_ALTERNATION = /role\W+user\W+after\W+role\W+tool|roles must alternate/i;
const FILLER: Message = { role: 'assistant', content: [textPart('…')] };

/** Some chat templates, such as Mistral's, want the model to speak between a tool's result and the next message. */
export function alternating(messages: readonly Message[]): readonly Message[] {
  const needsFiller = ({ role }: Message, at: number) => role === 'user' && messages[at - 1]?.role === 'tool';
  if (!messages.some(needsFiller)) return messages;
  return messages.flatMap((message, at) => (needsFiller(message, at) ? [FILLER, message] : [message]));
}
