import { agree, hasParts } from '../journal/story/replayer.ts';
import { describeConversation, inline, type Conversation } from '../protocol/conversation.ts';
import type { Change } from './views.ts';

const isConversation = (value: unknown): value is Conversation => hasParts(value) && 'channelId' in value;

function written(value: unknown): string | undefined {
  if (value === undefined) return undefined;
  const json = JSON.stringify(value, (_, part: unknown) => (isConversation(part) ? describeConversation(part) : part));
  return inline(json, 240);
}

/** The smallest parts in which two JSON values differ. */
export function changesBetween(before: unknown, after: unknown, path = ''): Change[] {
  if (agree(before, after)) return [];
  if (!hasParts(before) || !hasParts(after) || isConversation(before)) {
    return [{ path, before: written(before), after: written(after) }];
  }
  return Object.keys({ ...before, ...after }).flatMap((key) =>
    changesBetween(before[key], after[key], path ? `${path}.${key}` : key),
  );
}
