// Run: npx -p @stryker-mutator/core@9 stryker run tools/stryker.config.mjs
// `--mutate machines/draft.ts` takes one file, and `--mutate machines/draft.ts:40-60` some of its lines.
// To mutate another chart, add its files to `mutate` and its suite in test/charts to SUITES.

/** The quickest first, since a mutant's run ends at the first failure. */
const SUITES = ['call', 'draft', 'promise', 'waiting', 'question'];

export default {
  mutate: ['machines/{question,call,draft}.ts', 'machines/live-{questions,calls,drafts}.ts'],
  // Without tsconfig.json, Stryker needs no TypeScript of its own.
  ignorePatterns: ['/*', '!/machines', '!/protocol', '!/test', '!/tools'],
  // The bundle holds every mutant. Each gets a new process, so those in a chart's definition take effect too.
  buildCommand: 'esbuild tools/run-chart-tests.cjs --bundle --platform=node --minify-whitespace --outfile=tests.cjs',
  testRunner: 'command',
  commandRunner: { command: `node tests.cjs ${SUITES.join(' ')}` },
  concurrency: 1,
  thresholds: { break: 90 },
  reporters: ['clear-text', 'progress', 'json'],
  cleanTempDir: 'always',
};
