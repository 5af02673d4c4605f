import type { SyntaxNode, SyntaxNodeRef } from '@lezer/common';

const PUNCTUATION = new Set(['(', ')', '[', ']', 'Comment']);
const DEFERRING = new Set(['FunctionDefinition', 'LambdaExpression', 'ComprehensionExpression']);

/** A node's children, without brackets and comments. */
export function partsOf(node: SyntaxNode): SyntaxNode[] {
  const parts = [];
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (!PUNCTUATION.has(child.name)) parts.push(child);
  }
  return parts;
}

/** The argument list, when `callee` is being called. */
export function argumentsOf(callee: SyntaxNode): SyntaxNode | undefined {
  const { parent } = callee;
  return parent?.name === 'CallExpression' ? (parent.lastChild ?? undefined) : undefined;
}

/** Whether `callee` stands as in `await callee(…)`, which leaves no function or coroutine behind. */
export function isAwaitedCall(callee: SyntaxNode): boolean {
  if (!argumentsOf(callee)) return false;
  // Python reads `await f() + 1` as `(await f()) + 1`, but the grammar puts the whole sum under the `await`.
  let outer = callee.parent?.parent;
  while (outer?.name === 'BinaryExpression' && outer.from === callee.from) outer = outer.parent;
  return outer?.name === 'AwaitExpression';
}

/** Whether the code inside a node can be kept and run later. */
export function defers(at: SyntaxNodeRef): boolean {
  // A generator expression that is a call's only argument has no node of its own.
  if (at.name === 'ArgList') return at.node.getChild('for') !== null;
  return DEFERRING.has(at.name);
}
