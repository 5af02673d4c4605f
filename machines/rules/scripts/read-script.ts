import type { SyntaxNode, SyntaxNodeRef } from '@lezer/common';
import { cleanSource } from './clean-source.ts';
import { parsePython } from './parse-python.ts';
import { pythonName } from './python-name.ts';
import { reflects } from './reflects.ts';
import { stringValue } from './string-value.ts';
import { defers, isAwaitedCall, partsOf } from './syntax.ts';

interface ScriptVerdict {
  /** The script might call a routing tool, so its round's prose has to wait for it. */
  mightSilence: boolean;
  /** The script might leave a later one a way to call a routing tool without naming it. */
  marks: boolean;
}

/** `call` is a routing tool awaited on the spot. `doubt` is any other way in which one might be reached. */
type Finding = 'call' | 'doubt' | undefined;

/**
 * Python and the grammar may end a block in different places when an indent holds a form feed or a line
 * continuation, or when a line is continued into a blank one.
 */
const ODD_INDENT = /(?:^|\n)[ \t]*(?:\f|\\\n)|\\\n[ \t]*[\n#]/;
/** The grammar takes `\{` in an f-string for an escape, where Python opens a field. */
const HIDDEN_FIELD = /(?<!\\)(?:\\\\)*\\\{/;
/** The grammar skips a backslash after `\N{`, where in bytes Python may escape a quote with it. */
const HIDDEN_ESCAPE = /\\N\{[^}\\]*\\/;

/** Judges a script without running it. Whatever can't be read with certainty both waits and marks. */
export function readScript(code: string, routingTools: readonly string[]): ScriptVerdict {
  const source = cleanSource(code);
  const tree = parsePython(source);
  if (!tree) return { mightSilence: true, marks: true };

  const names = new Set(routingTools.flatMap((tool) => [tool, pythonName(tool)]));
  let mightSilence = false;
  let deferredUntil = ODD_INDENT.test(source) ? source.length : 0;
  let keyUntil = 0;
  let formatUntil = 0;

  const use = (tool: SyntaxNode): Finding => (tool.from >= deferredUntil && isAwaitedCall(tool) ? 'call' : 'doubt');

  function readIdentifier(node: SyntaxNode): Finding {
    const name = source.slice(node.from, node.to).normalize('NFKC');
    if (names.has(name)) return use(node);
    if (name === 'tools' && node.name === 'VariableName') return readLookup(node);
    return reflects(name, node, source, names) ? 'doubt' : undefined;
  }

  function readLookup(tools: SyntaxNode): Finding {
    const subscript = tools.nextSibling;
    const [key, ...more] = subscript?.name === 'Subscript' ? partsOf(subscript) : [];
    const name = key && more.length === 0 ? stringValue(key, source) : undefined;
    if (name === undefined) return 'doubt';
    keyUntil = key!.to;
    return names.has(name) ? use(tools.parent!) : undefined;
  }

  function readString(node: SyntaxNode): Finding {
    if (node.name === 'String' && HIDDEN_ESCAPE.test(source.slice(node.from, node.to))) return 'doubt';
    // Only the outermost f-string is searched, which keeps the time linear.
    if (node.name === 'FormatString' && node.from >= formatUntil) {
      formatUntil = node.to;
      if (HIDDEN_FIELD.test(source.slice(node.from, node.to))) return 'doubt';
    }
    // The grammar lets a line's end close a string.
    if (!`'"`.includes(source.charAt(node.to - 1))) return 'doubt';
    const value = node.from >= keyUntil ? stringValue(node, source) : undefined;
    return value !== undefined && names.has(value) ? 'doubt' : undefined;
  }

  function read(at: SyntaxNodeRef): Finding {
    switch (at.name) {
      case 'VariableName':
      case 'PropertyName':
        return readIdentifier(at.node);
      case 'String':
      case 'FormatString':
      case 'ContinuedString':
        return readString(at.node);
      case 'PrintStatement':
        return 'doubt';
    }
    if (at.to > deferredUntil && defers(at)) deferredUntil = at.to;
    return at.type.isError ? 'doubt' : undefined;
  }

  const cursor = tree.cursor();
  while (cursor.next()) {
    const finding = read(cursor);
    if (finding === 'doubt') return { mightSilence: true, marks: true };
    if (finding === 'call') mightSilence = true;
  }
  return { mightSilence, marks: false };
}
