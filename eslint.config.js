import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const TOP = ['cli', 'visualiser', 'testing'];

/** Imports point only down the layout: `folder` may reach none of the folders `above` it, nor the public API. */
const layer = (folder, above, more = []) => ({
  files: [`${folder}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+((${[...TOP, ...above].join('|')})/|index\\.ts$)`,
            message: `${folder}/ imports only from the layers below it (docs/architecture.md).`,
          },
          ...more,
        ],
      },
    ],
  },
});

const NO_IO = { regex: '^(node:|ws$|level$|rxjs)', message: 'This layer must replay anywhere, so it does no I/O.' };

export default defineConfig(
  { ignores: ['dist', '**/node_modules', '.stryker-tmp', 'reports', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['**/*.{ts,tsx}'], extends: [tseslint.configs.recommended] },
  {
    files: ['index.ts', `{protocol,machines,store,adapters,connectors,actors,${TOP}}/**/*.{ts,tsx}`],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { files: ['**/*.ts'], rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },
  layer('protocol', ['actors', 'connectors', 'adapters', 'store', 'machines'], [NO_IO]),
  layer('machines', ['actors', 'connectors', 'adapters', 'store'], [NO_IO]),
  layer('store', ['actors', 'connectors', 'adapters', 'machines']),
  layer('adapters', ['actors', 'connectors']),
  layer('connectors', ['actors']),
  layer('actors', []),
  {
    files: ['index.ts'],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex: `^\\./(${TOP.join('|')})/` }] }] },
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
