import { parseTree, printParseErrorCode, type JSONPath, type Node, type ParseError } from 'jsonc-parser';
import { core } from 'zod';
import { ConfigError } from '../../protocol/errors.ts';

const SYNTAX: Record<string, string> = {
  InvalidSymbol: 'this is not JSON; keys and text need straight double quotes, and a comment starts with //',
  InvalidNumberFormat: 'this is not a number',
  PropertyNameExpected: 'expected a key in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected ":"',
  CommaExpected: 'expected "," before this',
  CloseBraceExpected: 'expected "}"',
  CloseBracketExpected: 'expected "]"',
  EndOfFileExpected: 'expected the end of the file',
  UnexpectedEndOfComment: 'this comment is never closed',
  UnexpectedEndOfString: 'this text is not closed on its line; write a line break as \\n',
  UnexpectedEndOfNumber: 'this number is cut short',
  InvalidUnicode: 'in this text, \\u needs four hex digits; write a backslash as \\\\',
  InvalidEscapeCharacter: 'this text has an unknown escape; write a backslash as \\\\',
  InvalidCharacter: 'this text holds a control character; write a tab as \\t',
};

/**
 * Parses JSON with comments and trailing commas, passing each string value through `mapString`.
 * No message quotes the text, which may hold a secret.
 */
export function parseJsonc(text: string, file: string, mapString: (value: string, path: JSONPath) => string): unknown {
  const position = (offset: number) => {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return `${file}:${lines.length}:${lines.at(-1)!.length + 1}`;
  };

  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  // Errors after the first are mostly its echoes.
  const [first] = errors;
  if (first) throw new ConfigError(`${position(first.offset)}: ${SYNTAX[printParseErrorCode(first.error)]}`);

  const repeats: string[] = [];
  const valueOf = ({ type, value, children = [] }: Node, path: JSONPath): unknown => {
    if (type === 'string') return mapString(value as string, path);
    if (type === 'array') return children.map((child, index) => valueOf(child, [...path, index]));
    if (type !== 'object') return value;
    const entries = new Map<string, unknown>();
    for (const property of children) {
      const [keyNode, valueNode] = property.children as [Node, Node];
      const key = keyNode.value as string;
      if (entries.has(key))
        repeats.push(`${core.toDotPath([...path, key])}: given again at ${position(keyNode.offset)}`);
      entries.set(key, valueOf(valueNode, [...path, key]));
    }
    return Object.fromEntries(entries);
  };
  const value = valueOf(root!, []);
  if (repeats.length > 0) throw new ConfigError(repeats.join('\n'));
  return value;
}
