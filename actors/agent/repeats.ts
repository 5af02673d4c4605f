import type { Message } from '../../protocol/messages.ts';

const LONGEST_CYCLE = 4;
/** More repeats than this change nothing. */
const ENOUGH = 8;

/** A round's calls and results as text. Calls of tools that do not exist are all alike. */
function printOf([round, ...results]: Message[], exists: (tool: string) => boolean): string {
  const calls = round!.content.filter((part) => part.type === 'call');
  if (!calls.some(({ name }) => exists(name))) return 'unknown';
  return JSON.stringify([calls.map(({ name, input }) => [name, input]), results.map(({ content }) => content)]);
}

/** How many times in a row a turn's newest round, or a short cycle of its rounds, has been made with the same results. */
export function repeatsOf(messages: readonly Message[], rounds: number, exists: (tool: string) => boolean): number {
  const found: Message[][] = [];
  let results: Message[] = [];
  for (let at = messages.length - 1; at >= 0 && found.length < Math.min(rounds, LONGEST_CYCLE * ENOUGH); at--) {
    const message = messages[at]!;
    if (message.role === 'tool') results.unshift(message);
    if (message.role !== 'assistant') continue;
    found.push([message, ...results]);
    results = [];
  }
  const prints: string[] = [];
  const print = (back: number) => (prints[back] ??= printOf(found[back]!, exists));
  let most = 0;
  for (let cycle = 1; cycle <= LONGEST_CYCLE; cycle++) {
    let length = Math.min(cycle, found.length);
    while (length < found.length && print(length) === print(length - cycle)) length++;
    most = Math.max(most, Math.floor(length / cycle));
  }
  return most;
}
