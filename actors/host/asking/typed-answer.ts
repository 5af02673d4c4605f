/** An answer that fits a schema. It is asked for in words, so it works with any model, and beside any tools. */
import { z } from 'zod';
import { askForJson, unfitAnswer } from '../../../prompt/program.ts';
import { messageOf, Refused, UnfitAnswer } from '../../../protocol/errors.ts';

const FENCED = /```(?:json)?\s*\n([^]*)```\s*$/i;

export function formatRequest(output: z.ZodType): string {
  try {
    const { $schema, ...schema } = z.toJSONSchema(output, { io: 'input' });
    return askForJson(schema);
  } catch (error) {
    throw new Refused(`output: ${messageOf(error)}.`);
  }
}

async function parse(output: z.ZodType, text: string): Promise<{ value: unknown } | { problem: string }> {
  let json: unknown;
  try {
    json = JSON.parse(FENCED.exec(text)?.[1] ?? text);
  } catch {
    return { problem: 'It is not JSON.' };
  }
  const { data, error } = await output.safeParseAsync(json);
  return error ? { problem: z.prettifyError(error) } : { value: data };
}

/** `texts` are a turn's rounds, of which the last is the answer. One that does not fit is asked for once more. */
export async function typedAnswer(
  output: z.ZodType,
  texts: string[],
  askAgain: (text: string) => Promise<string[]>,
): Promise<unknown> {
  const first = await parse(output, texts.at(-1) ?? '');
  if ('value' in first) return first.value;
  const again = await askAgain(`${unfitAnswer(first.problem)}\n${formatRequest(output)}`);
  const said = again.at(-1) ?? '';
  const second = await parse(output, said);
  if ('value' in second) return second.value;
  throw new UnfitAnswer(said, second.problem);
}
