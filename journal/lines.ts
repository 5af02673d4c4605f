/** The three kinds of line in an exported log, and what can be wrong with each. */
import { z } from 'zod';
import { inline } from '../protocol/conversation.ts';
import { messageOf, Refused } from '../protocol/errors.ts';
import { LOG_FORMAT, logHeader, step, type LogHeader, type Step } from '../protocol/journal.ts';

/** An exported log that cannot be read. The message names the file, the line where it is known, and the cause. */
export class LogError extends Refused {
  override name = 'LogError';

  constructor(
    readonly code: 'unreadable' | 'empty' | 'foreign' | 'newer' | 'damaged' | 'truncated',
    readonly path: string,
    readonly line: number | undefined,
    problem: string,
  ) {
    super(`${path}${line === undefined ? '' : `, line ${line}`}: ${problem}`);
  }
}

/** The last line. `spans` are in the order of the file, which is what lets a reader bisect it. */
const logEnd = z.object({
  end: z.number(),
  spans: z.array(z.object({ agent: z.string(), first: z.number(), last: z.number() })),
});

export type LogEnd = z.infer<typeof logEnd>;

export type Parsed<Value> = { value: Value; problem?: undefined } | { problem: string; code: LogError['code'] };

function parse<Value>(text: string, schemaFor: (json: object) => z.ZodType<Value>): Parsed<Value> {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch (error) {
    return { code: 'damaged', problem: `this line is not JSON (${inline(messageOf(error))}).` };
  }
  const issue = schemaFor(Object(json) as object).safeParse(json).error?.issues[0];
  // The value is returned as it was written: zod's copy would reorder its keys and drop those that it doesn't know.
  if (!issue) return { value: json as Value };
  const where = issue.path.length > 0 ? ` at ${inline(issue.path.join('.'))}` : '';
  return { code: 'damaged', problem: `this line is damaged${where} (${inline(issue.message)}).` };
}

/** A line without its byte order mark and carriage return. Empty for a comment, as a fixture may have. */
export function contentOf(line: string): string {
  const text = line.trim();
  return text.startsWith('#') || text.startsWith('//') ? '' : text;
}

export function parseHeader(text: string): Parsed<LogHeader> {
  const stamp = parse(text, () => logHeader.pick({ log: true }).loose());
  if (stamp.problem !== undefined) {
    return { code: 'foreign', problem: 'this is not the header of a Sayso log. `sayso export` writes one.' };
  }
  const { format } = stamp.value;
  if (typeof format !== 'number' || format <= LOG_FORMAT) return parse(text, () => logHeader);
  return {
    code: 'newer',
    problem: `a newer Sayso wrote this log, in format ${format}. This one reads up to format ${LOG_FORMAT}: upgrade it.`,
  };
}

/** Any line after the header. */
export const parseEntry = (text: string): Parsed<Step | LogEnd> =>
  parse<Step | LogEnd>(text, (json) => ('end' in json ? logEnd : step));

/** `agent` and `seq` come first, so that a person can grep for a step. */
export const stepLine = ({ agent, seq, ...rest }: Step): string => `${JSON.stringify({ agent, seq, ...rest })}\n`;
