/** What a model is told of the program that uses the library. */
import type { Conversation } from '../protocol/conversation.ts';
import type { Notice } from '../protocol/records.ts';
import { describePost } from './notices.ts';

export const FROM_THE_PROGRAM = 'a note from the program that runs you';

export const programPostNotice = (text: string, place: Conversation): Notice => ({
  tag: 'delivered',
  text: `The program that runs you has sent this in your name: ${describePost(text, place)}.`,
});

export const askForJson = (schema: object): string =>
  `Give your final answer as JSON alone, with no other words. It must fit this JSON Schema: ${JSON.stringify(schema)}`;

export const unfitAnswer = (problem: string): string => `That answer does not fit. ${problem}`;
