/** What a model reads where something has been erased, and how the host's own sentences about a person are found. */
import { inline } from '../protocol/conversation.ts';
import { byLine } from './present.ts';

export const ERASED = '(erased)';
export const ERASED_SUMMARY = 'A stretch of your history is missing here: its summary has been erased.';

export const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** A person as `byLine` writes them, in brackets. */
export const inByLine = (person: string): string => (byLine(null, person) || '').slice('by '.length);

/** Each `[earlier]` message of a person, with its quoted lines. */
export const earlierBy = (person: string): RegExp =>
  new RegExp(
    String.raw`\[earlier\] by (?:"(?:[^"\\\n]|\\.)*" )?${literally(inByLine(person))}.*(?:\n(?:>.*|\(deleted\)))*`,
    'g',
  );

/** How `describeConversation` names a channel after its label. */
export const placeIn = (serverId: string, channelId: string): string =>
  `(${inline(serverId)} / ${inline(channelId, 300)}`;

/** A channel as `describeConversation` writes it, under this label or any earlier one, and up to its thread. */
export function described(serverId: string, channelId: string, label = ''): RegExp {
  const known = literally(inline(label.replace(/^#/, '')));
  return new RegExp(
    String.raw`#(?:${known}|[^#\n]{0,121}) ${literally(placeIn(serverId, channelId))}(?=\)|, thread )`,
    'g',
  );
}

/** Whether a notice may quote what the agent wrote. */
export const quotesAgent = (notice: string): boolean => /^\[(drafts|rewind|script|undo)\]/.test(notice);

export const isRouting = (notice: string): boolean => notice.startsWith('[routing]');

/** The ids in the `fileNotice`s of a text. */
export const filesIn = (text: string): string[] => Array.from(text.matchAll(/^\(file (f\w+), /gm), ([, id]) => id!);
