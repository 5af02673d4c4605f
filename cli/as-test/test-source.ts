import type { Recording } from '../../protocol/incident.ts';

const WIDTH = 110;

export type Dialect = 'commonjs' | 'module' | 'typescript';

/** Every text goes through here. What an editor would hide or reorder is escaped too. */
const quoted = (text: string) =>
  JSON.stringify(text).replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );

/** In a literal, a plain `__proto__` key would set the prototype. */
const keyOf = (key: string) =>
  key === '__proto__' ? `[${quoted(key)}]` : /^[a-z_]\w*$/i.test(key) ? key : quoted(key);

/** A JSON value as a JavaScript literal, with what fits on one line kept there. */
function literal(value: unknown, indent = ''): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const inner = `${indent}  `;
  const entries = Array.isArray(value)
    ? value.map((each) => literal(each, inner))
    : Object.entries(value).flatMap(([key, each]) =>
        each === undefined ? [] : `${keyOf(key)}: ${literal(each, inner)}`,
      );
  const [open, close, pad] = Array.isArray(value) ? ['[', ']', ''] : ['{', '}', ' '];
  const line = entries.length === 0 ? open + close : `${open}${pad}${entries.join(', ')}${pad}${close}`;
  if (inner.length + line.length <= WIDTH && !line.includes('\n')) return line;
  return `${open}\n${entries.map((entry) => `${inner}${entry},\n`).join('')}${indent}${close}`;
}

const OPENINGS: Record<Dialect, string> = {
  commonjs: "const { playIncident } = require('sayso/testing');\n\nconst incident",
  module: "import { playIncident } from 'sayso/testing';\n\nconst incident",
  typescript: "import { playIncident, type Incident } from 'sayso/testing';\n\nconst incident: Incident",
};

/** The test file. Nothing from the log is in it but as a literal. */
export function testSource({ incident, outcome }: Recording, title: string, config: string, dialect: Dialect): string {
  const callsTools = outcome.called.length > 0;
  return `// Written by \`sayso export --as-test\`. Change the expectation to what should have happened, and see it fail.
// Then change the config until it passes. Each \`at\` is in milliseconds since \`start\`.
${OPENINGS[dialect]} = ${literal(incident)};

test(${quoted(title)}, async () => {
  const { posted${callsTools ? ', called' : ''} } = await playIncident(incident, ${quoted(config)});

  expect(posted).toEqual(${literal(outcome.posted, '  ')});
${callsTools ? `  expect(called).toEqual(${literal(outcome.called, '  ')});\n` : ''}}, 30_000);
`;
}
