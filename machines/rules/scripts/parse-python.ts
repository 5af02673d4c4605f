import type { Tree } from '@lezer/common';
import { parser } from '@lezer/python';

const strictParser = parser.configure({ strict: true });

// Two everyday forms that the grammar lacks.
const BARE_YIELD = /(?<![\w\P{ASCII}])yield(?=[ \t]*(?:[\n#;)]|$))/gu;
const BARE_POINT = /(?<![\w.\P{ASCII}])(\d+)\.(?![\w.])/gu;

/** The syntax tree of `source`, or nothing when the grammar refuses it. */
export function parsePython(source: string): Tree | undefined {
  // Each stand-in is as long as what it replaces, so the tree's positions are positions in `source`.
  const parsable = source.replace(BARE_YIELD, 'False').replace(BARE_POINT, (_, digits: string) => `${digits}0`);
  try {
    return strictParser.parse(parsable);
  } catch {
    return undefined;
  }
}
