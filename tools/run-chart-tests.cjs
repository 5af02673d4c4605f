// Runs the named suites of test/charts until a test fails, for Stryker. They are synchronous, so they need only
// jest's `expect` and `each`. Jest itself loads everything again for each suite, and Stryker cannot make it bail.
const { expect } = require('expect');
const { bind } = require('jest-each');

function test(title, body) {
  if (body() instanceof Promise) throw new Error(`"${title}" is asynchronous, so only jest can run it`);
}
test.each = bind(test, false);
Object.assign(globalThis, { describe: test, test, expect });

for (const name of process.argv.slice(2)) require(`../test/charts/${name}.test.ts`);
