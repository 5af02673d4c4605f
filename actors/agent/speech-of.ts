import { memoize } from '../../adapters/models/memoize.ts';
import { sifter, type Sifted } from '../../machines/rules/speech/sift.ts';
import type { AssistantPart, CallPart, Message, ToolSpec } from '../../protocol/messages.ts';

const sifterFor = memoize((tools: readonly ToolSpec[]) => sifter(tools.map(({ name }) => name)));

const joinBlocks = (first: string, second: string) =>
  /\s/.test(first.slice(-1) + second.slice(0, 1)) ? first + second : `${first}\n\n${second}`;

function shownIn(messages: readonly Message[], start: string): string | undefined {
  for (const { role, content } of messages.toReversed()) {
    for (const part of role === 'assistant' ? [] : content) {
      const at = part.type === 'text' ? part.text.indexOf(start) : -1;
      if (at >= 0 && part.type === 'text') return part.text.slice(at);
    }
  }
  return undefined;
}

/** A round's calls, and between them what is speech in each run of its text. `messages` is what the model was shown. */
export function speechOf(
  round: readonly AssistantPart[],
  tools: readonly ToolSpec[],
  messages: () => readonly Message[],
): Omit<Sifted, 'texts'> & { runs: (string | CallPart)[] } {
  const written: (string | CallPart)[] = [];
  for (const part of round) {
    const last = written.at(-1);
    if (part.type === 'call') written.push(part);
    else if (part.type !== 'text') continue;
    else if (typeof last === 'string') written[written.length - 1] = joinBlocks(last, part.text);
    else written.push(part.text);
  }
  const { texts, removed, hasCall } = sifterFor(tools)(
    written.filter((run) => typeof run === 'string'),
    (start) => shownIn(messages(), start),
  );
  return { runs: written.map((run) => (typeof run === 'string' ? texts.shift()! : run)), removed, hasCall };
}
