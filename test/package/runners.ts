import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';

const USE = readFileSync('test/package/runners/use.ts', 'utf8');
export const TESTS_IN_USE = USE.match(/^test\(/gm).length;

// Asked of a child, since the `process` that jest gives a test answers for jest's own `require`.
export const CAN_REQUIRE_ESM = execFileSync('node', ['-p', 'process.features.require_module']).includes('true');

const compiled = (format, before = '') => transformSync(before + USE, { loader: 'ts', format }).code;
const forNode = (format) => compiled(format, "import { test } from 'node:test';\n");

const tsJest = (type, options) => ({
  'package.json': JSON.stringify({ type, jest: { preset: 'ts-jest' } }),
  'tsconfig.json': JSON.stringify({
    compilerOptions: { target: 'es2022', strict: true, esModuleInterop: true, skipLibCheck: true, ...options },
  }),
  'use.test.ts': USE,
});

const babelJest = (type) => ({
  'package.json': JSON.stringify({ type, jest: {} }),
  'babel.config.json': JSON.stringify({
    presets: [['@babel/preset-env', { targets: { node: 'current' } }], '@babel/preset-typescript'],
  }),
  'use.test.ts': USE,
});

const plain = (type, name, code) => ({ 'package.json': JSON.stringify({ type, jest: {} }), [name]: code });

/** Each runner's command, and how to read from its output the number of tests that passed. */
const passedInJson = (output) => JSON.parse(output).numPassedTests;
const JEST = { command: ['npx', '--no', '--', 'jest', '--json'], passed: passedInJson };
const VITEST = {
  command: ['npx', '--no', '--', 'vitest', 'run', '--globals', '--reporter=json'],
  passed: passedInJson,
};
const NODE = {
  command: ['node', '--test', '--test-reporter=tap'],
  passed: (output) => Number(/^# pass (\d+)$/m.exec(output)[1]),
};

/** Projects as each tool's own guide sets them up, with nothing added for Sayso. */
export const PROJECTS = {
  'ts-jest, CommonJS, node10': {
    ...JEST,
    files: tsJest('commonjs', { module: 'commonjs', moduleResolution: 'node10' }),
  },
  'ts-jest, CommonJS, node16': { ...JEST, files: tsJest('commonjs', { module: 'node16', isolatedModules: true }) },
  'ts-jest, ESM': { ...JEST, files: tsJest('module', { module: 'esnext', moduleResolution: 'bundler' }) },
  'babel-jest, CommonJS': { ...JEST, files: babelJest('commonjs') },
  'babel-jest, ESM': { ...JEST, files: babelJest('module') },
  'jest with no transform, CommonJS': { ...JEST, files: plain('commonjs', 'use.test.js', compiled('cjs')) },
  "jest's own ESM mode": {
    ...JEST,
    files: plain('module', 'use.test.js', compiled('esm')),
    env: { NODE_OPTIONS: '--experimental-vm-modules' },
  },
  vitest: { ...VITEST, files: plain('module', 'use.test.ts', USE) },
  'node --test, ESM': { ...NODE, files: plain('module', 'use.test.js', forNode('esm')) },
  'node --test, CommonJS, where `require` cannot load ES modules': {
    ...NODE,
    files: plain('commonjs', 'use.test.js', forNode('cjs')),
    env: CAN_REQUIRE_ESM ? { NODE_OPTIONS: '--no-experimental-require-module' } : {},
  },
  'node --test, CommonJS': { ...NODE, files: plain('commonjs', 'use.test.js', forNode('cjs')) },
};
