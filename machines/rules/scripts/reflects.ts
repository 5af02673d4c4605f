import type { SyntaxNode } from '@lezer/common';
import { stringValue } from './string-value.ts';
import { argumentsOf, partsOf } from './syntax.ts';

const words = (list: string) => new Set(list.split(/\s+/));

/** Each of these leads to a script's globals, whether it is written as a variable or as an attribute. */
const REFLECTION = words(
  `exec globals locals vars getattr builtins __builtins__ __import__ importlib runpy pkgutil inspect __main__
  __dict__ __globals__ __closure__ __code__ __self__ __getattribute__ __getstate__ __reduce__ __reduce_ex__ __subclasses__
  _getframe _current_frames currentframe f_back f_globals f_locals f_builtins f_code tb_frame gi_frame cr_frame ag_frame
  cr_code get_stack walk_stack walk_tb settrace setprofile get_objects get_referrers get_referents get_type_hints get_field`,
);

/** These look up the names in the text they are given, as `df.eval("a + b")` and `attrgetter("a")` do. */
const LOOKUPS = words('eval attrgetter methodcaller');

/** Whether the identifier `name` at `node` might reach a tool without naming it. */
export function reflects(name: string, node: SyntaxNode, source: string, toolNames: ReadonlySet<string>): boolean {
  if (REFLECTION.has(name)) return true;
  const isAttribute = node.name === 'PropertyName';
  switch (name) {
    case 'compile':
      // `re.compile` is everywhere, and compiled code does nothing until other reflection runs it.
      return !isAttribute;
    case 'sys':
      return isImported(node) && node.parent?.lastChild?.name === '*';
    case 'modules':
      // `sys` may go by any name. Its `modules` can't be called, unlike `model.modules()`.
      return isAttribute ? !argumentsOf(node.parent!) : isImported(node) || node.parent?.name === 'KeywordPattern';
  }
  if (!LOOKUPS.has(name)) return false;
  if (name === 'eval' && !isAttribute) return true;
  if (isImported(node)) return node.nextSibling?.name === 'as';

  const call = argumentsOf(isAttribute ? node.parent! : node);
  return !call || !textArguments(call, source).every((text) => text !== undefined && isHarmless(text, toolNames));
}

const isImported = (node: SyntaxNode) => node.parent?.name === 'ImportStatement';

/** The value of each argument that might be text: nothing for one that is not a literal. */
function textArguments(call: SyntaxNode, source: string): (string | undefined)[] {
  return partsOf(call)
    .filter(
      (part) => ![',', 'AssignOp', 'Boolean', 'Number'].includes(part.name) && part.nextSibling?.name !== 'AssignOp',
    )
    .map((part) => stringValue(part, source));
}

function isHarmless(text: string, toolNames: ReadonlySet<string>): boolean {
  return text
    .normalize('NFKC')
    .split(/\W+/)
    .every(
      (word) => !(REFLECTION.has(word) || LOOKUPS.has(word) || toolNames.has(word) || /^(tools|modules)$/.test(word)),
    );
}
