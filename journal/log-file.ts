import { open, type FileHandle } from 'node:fs/promises';
import { showsItem, type LogHeader, type Step } from '../protocol/journal.ts';
import type { JournalReader, Mention } from '../protocol/operator.ts';
import { LogError, parseEntry, parseHeader, type LogEnd } from './lines.ts';
import { readLog } from './read-log.ts';
import { bisect, lastLine, lineFrom, linesFrom, linesWith, type Line } from './seek-lines.ts';
import { withdrawsItem } from './story/message.ts';
import { startsTurn } from './story/turn-reader.ts';

export interface LogFile extends JournalReader {
  header: LogHeader;
  /** The steps whose lines hold `text`, in the order of the file. A damaged line is passed over. */
  stepsWith(text: string): AsyncIterable<Step>;
  close(): Promise<void>;
}

/** Seeking counts no lines, so a fault is looked for again from the top, to name its line. */
async function explainFault(path: string): Promise<never> {
  for await (const batch of readLog(path)) void batch;
  throw new LogError('damaged', path, undefined, 'its steps are not the ones that its end line lists.');
}

/** A file has no index of messages, so this reads it through. */
async function findMentions(path: string, messageId: string): Promise<Mention[]> {
  const mentions: Mention[] = [];
  const unread = new Set<Mention>();
  let turn = 0;
  for await (const { steps } of readLog(path)) {
    for (const step of steps) {
      const { agent, seq, event } = step;
      if (startsTurn(step)) turn = seq;
      for (const mention of unread) {
        if (mention.agent === agent && showsItem(step, mention.item)) mention.shown = { seq, turn };
        if (mention.agent !== agent || mention.shown || withdrawsItem(step, mention.item)) unread.delete(mention);
      }
      for (const facts of event.type === 'admitted' ? event.items : []) {
        if (facts.messageId !== messageId) continue;
        mentions.push({ agent, item: facts.item, admitted: seq });
        unread.add(mentions.at(-1)!);
      }
    }
  }
  return mentions;
}

function entryOf({ text }: Pick<Line, 'text'>): Step | LogEnd | undefined {
  const parsed = parseEntry(text);
  return parsed.problem === undefined ? parsed.value : undefined;
}

async function readerOf(file: FileHandle, path: string): Promise<LogFile> {
  const stats = await file.stat();
  const head = stats.isFile() ? await lineFrom(file, 0) : undefined;
  const header = head && parseHeader(head.text);
  if (!head || !header || header.problem !== undefined) return explainFault(path);
  const foot = (await lastLine(file, stats.size))!;
  const end = entryOf(foot);
  if (!end || !('end' in end)) return explainFault(path);
  const ranks = new Map(end.spans.map(({ agent }, rank) => [agent, rank]));
  let fault: Promise<never> | undefined;

  async function steps(agent: string, from: number, limit: number): Promise<Step[]> {
    const rank = ranks.get(agent);
    if (rank === undefined) return [];
    const { first, last } = (end as LogEnd).spans[rank]!;
    const start = Math.max(from, first);
    const count = Math.min(limit, last - start + 1);
    const isBefore = (entry: Step | LogEnd | undefined) =>
      entry && !('end' in entry) && (entry.agent === agent ? entry.seq < start : ranks.get(entry.agent)! < rank);

    const found: Step[] = [];
    if (count <= 0) return found;
    const offset = await bisect(file, [head!.start + 1, foot.start], (line) => isBefore(entryOf(line)));
    for await (const line of linesFrom(file, offset)) {
      const entry = entryOf(line);
      // A damaged line that was one of those asked for shows as a gap in their numbers.
      if (!entry || (found.length === 0 && isBefore(entry))) continue;
      if ('end' in entry || entry.agent !== agent || entry.seq !== start + found.length) break;
      if (found.push(entry) >= count) return found;
    }
    return (fault ??= explainFault(path));
  }

  return {
    header: header.value,
    spans: () => Promise.resolve(end.spans),
    steps,
    mentions: (messageId) => findMentions(path, messageId),
    async *stepsWith(wanted) {
      for await (const text of linesWith(path, wanted)) {
        const entry = entryOf({ text });
        if (entry && !('end' in entry)) yield entry;
      }
    },
    close: () => file.close(),
  };
}

/**
 * Opens an exported log by its first and last lines, and finds steps by bisection, so neither takes longer on a long
 * log. A fault rejects with a `LogError`: here if it is in those lines, otherwise in a call that needs the line.
 */
export async function openLogFile(path: string): Promise<LogFile> {
  const file = await open(path).catch(() => explainFault(path));
  try {
    return await readerOf(file, path);
  } catch (error) {
    await file.close();
    throw error;
  }
}
