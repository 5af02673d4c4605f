import { createReadStream } from 'node:fs';
import { inline } from '../protocol/conversation.ts';
import { messageOf } from '../protocol/errors.ts';
import type { LogHeader, Step } from '../protocol/journal.ts';
import { contentOf, LogError, parseEntry, parseHeader, type LogEnd } from './lines.ts';

/** Steps in the order of their log. From a file, `lines` has the line of each and `bytes` says how much is read. */
export interface Batch {
  steps: Step[];
  lines?: number[];
  bytes?: number;
}

async function* linesOf(path: string): AsyncGenerator<{ texts: string[]; bytes: number; cutOff?: true }> {
  const stream = createReadStream(path, 'utf8');
  let rest = '';
  try {
    for await (const chunk of stream as AsyncIterable<string>) {
      const texts = chunk.split('\n');
      texts[0] = rest + texts[0]!;
      rest = texts.pop()!;
      yield { texts, bytes: stream.bytesRead };
    }
  } catch (error) {
    throw new LogError('unreadable', path, undefined, `it cannot be read (${messageOf(error)}).`);
  }
  if (rest) yield { texts: [rest], bytes: stream.bytesRead, cutOff: true };
}

/** What is wrong with `step` coming straight after `previous`, if anything. */
export function breakInOrder(previous: Step | undefined, { agent, seq, checkpoint }: Step): string | undefined {
  if (previous?.agent !== agent) {
    return checkpoint ? undefined : `the steps of ${inline(agent)} begin at ${seq}, which has no checkpoint.`;
  }
  if (seq === previous.seq + 1) return undefined;
  const fault = seq > previous.seq ? 'steps are missing' : 'steps are repeated or out of order';
  return `${fault}: step ${seq} of ${inline(agent)} follows step ${previous.seq}.`;
}

const CUT_SHORT = 'The log was cut short: export or copy it again.';

/**
 * Reads an exported log from end to end, in constant memory, and throws a `LogError` at its first fault. The steps
 * before a fault are yielded first.
 */
export async function* readLog(path: string): AsyncGenerator<Batch, void> {
  let header: LogHeader | undefined;
  let previous: Step | undefined;
  let end: LogEnd | undefined;
  let line = 0;
  let lastLine = 0;
  let count = 0;
  const fault = (code: LogError['code'], problem: string) => new LogError(code, path, lastLine, problem);

  function read(text: string, cutOff: boolean): Step | LogError | undefined {
    if (end) return fault('damaged', 'the log goes on after its end line. Keep each export in a file of its own.');
    const parsed = header ? parseEntry(text) : parseHeader(text);
    if (parsed.problem !== undefined) {
      return cutOff && header
        ? fault('truncated', `this line stops half way. ${CUT_SHORT}`)
        : fault(parsed.code, parsed.problem);
    }
    if (!header) return void (header = parsed.value as LogHeader);
    const entry = parsed.value as Step | LogEnd;
    if ('end' in entry) {
      end = entry;
      if (end.end === count) return;
      return fault('damaged', `the end line counts ${end.end} steps, but the log has ${count}.`);
    }
    const problem = breakInOrder(previous, entry);
    count++;
    previous = entry;
    return problem ? fault('damaged', problem) : entry;
  }

  for await (const { texts, bytes, cutOff = false } of linesOf(path)) {
    const batch = { steps: [] as Step[], lines: [] as number[], bytes };
    for (const raw of texts) {
      line++;
      const text = contentOf(raw);
      if (!text) continue;
      lastLine = line;
      const entry = read(text, cutOff);
      if (entry instanceof LogError) {
        yield batch;
        throw entry;
      }
      if (!entry) continue;
      batch.steps.push(entry);
      batch.lines.push(line);
    }
    yield batch;
  }
  if (!header) throw new LogError('empty', path, undefined, 'the file is empty. `sayso export` writes a log.');
  if (!end) throw fault('truncated', `no end line follows this one. ${CUT_SHORT}`);
}
