import { readdirSync, readFileSync } from 'node:fs';
import { and, createMachine, not, stateIn } from 'xstate';
import { CAPTIONS } from '../../visualiser/drawing/captions.ts';
import { chartFiles } from '../../visualiser/drawing/chart-files.ts';
import { CHARTS } from '../../visualiser/drawing/draw-charts.ts';
import { drawInside } from '../../visualiser/drawing/draw-inside.ts';
import { toMarkup } from '../../visualiser/drawing/shape.ts';
import { describeTransition, transitionsOf } from '../../visualiser/transitions.ts';

const withDescendants = (state) => [state, ...Object.values(state.states).flatMap(withDescendants)];
const states = CHARTS.flatMap(({ root }) => withDescendants(root));
const transitions = states.flatMap(transitionsOf).filter(({ target, actions }) => target || actions.length > 0);
const ids = transitions.map((transition) => describeTransition(transition).id);
const all = (markup, pattern) => [...markup.matchAll(pattern)].map(([, found]) => found).sort();

let files;
beforeAll(async () => (files = await chartFiles()), 120_000);

test('the diagrams in docs/charts are current (npm run charts redraws them)', () => {
  const stale = Object.keys(files).filter((name) => readFileSync(`docs/charts/${name}`, 'utf8') !== files[name]);
  expect(stale).toEqual([]);
  expect(readdirSync('docs/charts').sort()).toEqual(Object.keys(files).sort());
});

test('each state and each transition is drawn once, under an id of its own', () => {
  const markup = Object.values(files).join();
  const leaves = states.filter((state) => Object.keys(state.states).length === 0);
  expect(all(markup, /data-state="(.*?)"/g)).toEqual(leaves.map(({ id }) => id).sort());
  expect(all(markup, /class="label" data-transitions="(.*?)"/g)).toEqual([...new Set(ids)].sort());
});

test('each caption belongs to a transition, and each transition that decides a fate has one', () => {
  const deciding = ids.filter((id) => /^turn\.(route|envelope|silence)\.\w+ (segment|release)\b/.test(id));
  expect(Object.keys(CAPTIONS).sort()).toEqual(deciding.sort());
});

test('a nested state is a frame, parallel edges share an arrow, and a composed guard is spelt out', async () => {
  const isLate = () => true;
  const { root } = createMachine({
    id: 'm',
    initial: 'a',
    states: {
      a: { on: { go: { guard: and([stateIn({ b: 'c' }), not(isLate)]), target: 'b' }, run: 'b' } },
      b: { initial: 'c', states: { c: {} } },
    },
  });
  const markup = toMarkup((await drawInside(root)).shape);
  expect(all(markup, /class="arrow" data-transitions="(.*?)"/g)).toEqual(['m.a go in b.c and not isLate,m.a run']);
  expect(markup).toMatch(/data-region="m.b"[^]*data-state="m.b.c"/);
});

test('a transition that cannot be drawn is an error, and not left out', async () => {
  const states = { a: { initial: 'c', states: { c: { on: { out: '#m.b' } } } }, b: {} };
  await expect(drawInside(createMachine({ id: 'm', initial: 'a', states }).root)).rejects.toThrow('"m.a.c out"');
  const inward = { a: { on: { in: 'b.c' } }, b: { initial: 'c', states: { c: {} } } };
  await expect(drawInside(createMachine({ id: 'm', initial: 'a', states: inward }).root)).rejects.toThrow('"m.a in"');
});
