import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** Imports point only down this list, or along a row. `npm run lint:circles` refuses circles. */
const LAYERS = [
  ['cli', 'visualiser', 'testing'],
  ['index.ts'],
  ['actors'],
  ['connectors'],
  ['adapters'],
  ['prompt'],
  ['journal'],
  ['store'],
  ['machines'],
  ['protocol'],
];

const PURE = ['machines', 'protocol'];
const NO_IO = { regex: '^(node:|ws$|level$|rxjs)', message: 'This layer must replay anywhere, so it does no I/O.' };

const NO_INLINE_IMPORT = {
  selector: 'TSImportType Literal[value=/^\\./]',
  message: 'Use `import type`, which the checks of layers and circles can see.',
};
const NO_INTERNALS = {
  selector: ':matches(MemberExpression > .property, ObjectPattern > Property > .key)[name=/^_/]',
  message: "A name that starts with _ is not part of a package's public API.",
};

const isFile = (part) => part.endsWith('.ts');
const filesOf = (part) => (isFile(part) ? part : `${part}/**/*.{ts,tsx}`);

/** The rules for one folder or file, which may import from nothing `above` it. */
function layer(part, above) {
  const names = above.map((name) => (isFile(name) ? `${name.replace('.', '\\.')}$` : `${name}\\/`));
  const regex = `^${isFile(part) ? '\\.\\/' : '(\\.\\.\\/)+'}(${names.join('|')})`;
  const message = `${part} imports only from the layers below it (docs/architecture.md).`;
  const upward = above.length > 0 ? [{ regex, message }] : [];
  const upwardAndLazy = upward.map(() => ({ selector: `ImportExpression[source.value=/${regex}/]`, message }));
  return {
    files: [filesOf(part)],
    rules: {
      'no-restricted-imports': ['error', { patterns: [...upward, ...(PURE.includes(part) ? [NO_IO] : [])] }],
      'no-restricted-syntax': ['error', NO_INLINE_IMPORT, ...upwardAndLazy],
    },
  };
}

export default defineConfig(
  { ignores: ['dist', '**/node_modules', '.stryker-tmp', 'reports', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [tseslint.configs.recommended] },
  {
    files: LAYERS.flat().map(filesOf),
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { files: ['**/*.ts'], rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
  LAYERS.flatMap((row, depth) => row.map((part) => layer(part, LAYERS.slice(0, depth).flat()))),
  {
    files: ['visualiser', 'tools'].map(filesOf),
    rules: { 'no-restricted-syntax': ['error', NO_INLINE_IMPORT, NO_INTERNALS] },
  },
  {
    files: ['machines/**/*.ts'],
    rules: {
      // xstate's `types: {} as …` is an assertion that only inference reads.
      '@typescript-eslint/no-unnecessary-type-assertion': 'off',
      'no-restricted-globals': ['error', 'Date', 'setTimeout', 'setInterval', 'process', 'crypto', 'performance'],
      'no-restricted-properties': ['error', { object: 'Math', property: 'random' }],
    },
  },
);
