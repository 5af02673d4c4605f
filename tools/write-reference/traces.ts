import ts from 'typescript';
import { codeList, table } from './markdown.ts';

const FILE = 'protocol/traces.ts';

/** A row for each member of a union in `FILE`: its types, its other fields, and the comment above it. */
function tableOf(program: ts.Program, union: string): string {
  const checker = program.getTypeChecker();
  const source = program.getSourceFile(FILE)!;
  const alias = source.statements.filter(ts.isTypeAliasDeclaration).find(({ name }) => name.text === union)!;
  const rows = (alias.type as ts.UnionTypeNode).types.map((member, index, members) => {
    const fields = checker.getTypeFromTypeNode(member).getProperties();
    const type = checker.getTypeOfSymbol(fields.find(({ name }) => name === 'type')!);
    const names = (type.isUnion() ? type.types : [type]).map((each) => (each as ts.StringLiteralType).value);
    // TypeScript attaches no comment to a member of a union, so it is read from the text before the member's `|`.
    const before = source.text.slice(members[index - 1]?.end ?? alias.type.pos, member.pos);
    const comment = /\/\*\*([^]*?)\*\//.exec(before)?.[1]?.replace(/\s*\n\s*\*?\s*/g, ' ');
    if (!comment) throw new Error(`The trace ${names[0]} needs a /** comment */ in ${FILE}.`);
    const others = fields
      .filter(({ name }) => name !== 'type')
      .map(({ name, flags }) => (flags & ts.SymbolFlags.Optional ? `${name}?` : name));
    return [codeList(names), codeList(others), comment.trim()];
  });
  return table(['Type', 'Fields', 'Meaning'], rows);
}

export function traceTables() {
  const program = ts.createProgram([FILE], { module: ts.ModuleKind.NodeNext, strict: true, types: [] });
  return { agent: tableOf(program, 'AgentTrace'), host: tableOf(program, 'HostTrace') };
}
