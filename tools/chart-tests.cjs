const { expect } = require('expect');
const { bind } = require('jest-each');
const titles = [];
function test(title, body) {
  titles.push(title);
  body();
  titles.pop();
}
test.each = bind(test, false);
Object.assign(globalThis, { test, describe: test, expect });
const t = (n, f) => {
  const a = process.cpuUsage();
  f();
  const b = process.cpuUsage(a);
  console.log(n, (b.user + b.system) / 1000);
};
console.log('start', process.cpuUsage());
t('x', () => require('xstate'));
t('drive', () => require('../test/charts/drive.ts'));
for (const name of ['question', 'calls', 'loose-ends', 'script-round', 'turn', 'agent', 'walk'])
  t(name, () => require(`../test/charts/${name}.test.ts`));
