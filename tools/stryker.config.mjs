// Run: npx -p @stryker-mutator/core@9 -p @stryker-mutator/jest-runner@9 stryker run tools/stryker.config.mjs
// Each mutant takes seconds, so add `--mutate machines/rules/scripts/python-name.ts` to take one file at a time.
import jest from '../jest.config.js';

const QUICK_TESTS = [
  '{charts,rules,speech,turns,admission}/*',
  'recovery/{delivery,crashes,stops}',
  'log/!(commands|log-file)',
  'scripts/reader{,-literals}',
];

export default {
  mutate: ['machines/**/*.ts'],
  // swc needs no tsconfig.json, and Stryker would need its own TypeScript to copy one.
  ignorePatterns: ['/tsconfig.json', '/dist'],
  testRunner: 'jest',
  jest: { config: { ...jest, testMatch: QUICK_TESTS.map((glob) => `<rootDir>/test/${glob}.test.ts`) } },
  coverageAnalysis: 'perTest',
  timeoutMS: 10_000,
  reporters: ['clear-text', 'progress'],
  cleanTempDir: 'always',
};
