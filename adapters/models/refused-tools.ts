import type { ToolSpec } from '../../protocol/messages.ts';

/** How a tool is offered to a provider that refuses it as it is. */
export type Reductions = ReadonlyMap<ToolSpec, 'in-words' | 'left-out'>;

const ANY_OBJECT = { type: 'object', properties: {}, additionalProperties: true };

/** The model still learns the arguments, and the tool checks them itself. */
const inWords = ({ name, description, inputSchema }: ToolSpec): ToolSpec => ({
  name,
  description: `${description}\nIts arguments, as JSON Schema: ${JSON.stringify(inputSchema)}`,
  inputSchema: ANY_OBJECT,
});

const reduceTools = (tools: readonly ToolSpec[], reductions: Reductions): readonly ToolSpec[] =>
  reductions.size === 0
    ? tools
    : tools.flatMap((tool) =>
        !reductions.has(tool) ? [tool] : reductions.get(tool) === 'in-words' ? [inWords(tool)] : [],
      );

/** The name of the tool that an error points to, by its position in the request or by its name. */
export function blamedTool(detail: string, offered: readonly ToolSpec[]): string | undefined {
  const position = /function_?declarations\[(\d+)/i.exec(detail) ?? /\btools[.[](\d+)/.exec(detail);
  if (position) return offered[Number(position[1])]?.name;
  const named = /schema|parameters/i.test(detail) ? detail.match(/(?<=['"`])[\w-]+(?=['"`])/g) : null;
  return offered.find(({ name }) => named?.includes(name))?.name;
}

const halves = <Each>(list: Each[]): Each[][] =>
  [list.slice(0, list.length >> 1), list.slice(list.length >> 1)].filter((half) => half.length > 0);

/**
 * What one provider has shown of one list of tools. When an error names none, all are put in words. Each later request
 * then offers one group as it is, until only the offenders are left, so the search costs no request that succeeds.
 */
export class RefusedTools {
  /** The provider has taken the list as it is now offered, so a later rejection is about something else. */
  areTaken = false;
  #offenders: Reductions = new Map();
  #suspects: ToolSpec[][] = [];
  #offered: { reductions: Reductions; tools: readonly ToolSpec[] } | undefined;

  constructor(readonly tools: readonly ToolSpec[]) {}

  get offenders(): Reductions {
    return this.#offenders;
  }

  /** The group that the next request puts to the test, and the reductions of all the others. */
  next(): { tested: ToolSpec[] | undefined; reductions: Reductions } {
    const [tested, ...others] = this.#suspects;
    return { tested, reductions: others.length > 0 ? withInWords(this.#offenders, others.flat()) : this.#offenders };
  }

  /** The same array for as long as the reductions are the same. */
  offer(reductions: Reductions): readonly ToolSpec[] {
    if (this.#offered?.reductions !== reductions)
      this.#offered = { reductions, tools: reduceTools(this.tools, reductions) };
    return this.#offered.tools;
  }

  blame(tool: ToolSpec, how: 'in-words' | 'left-out'): void {
    this.#offenders = new Map([...this.#offenders, [tool, how]]);
  }

  /** A request has been taken once this group was in words. */
  suspect(group: ToolSpec[]): void {
    if (group === this.#suspects[0] && group.length === 1) this.blame(group[0]!, 'in-words');
    else if (this.#suspects.length === 0 || group === this.#suspects[0]) this.#suspects.push(...halves(group));
    this.clear(group);
  }

  clear(group: ToolSpec[] | undefined): void {
    if (group && group === this.#suspects[0]) this.#suspects.shift();
  }
}

export const withInWords = (reductions: Reductions, tools: readonly ToolSpec[]): Reductions =>
  new Map([...tools.map((tool) => [tool, 'in-words'] as const), ...reductions]);
