import { readdirSync, readFileSync } from 'node:fs';
import { createMachine, setup, StateMachine } from 'xstate';
import { CHARTS } from '../../visualiser/charts.ts';
import { captionOf, CAPTIONS } from '../../visualiser/drawing/captions.ts';
import { chartFiles } from '../../visualiser/drawing/chart-files.ts';
import { drawInside } from '../../visualiser/drawing/draw-inside.ts';
import { toMarkup } from '../../visualiser/drawing/shape.ts';
import { describeTransition, transitionsOf } from '../../visualiser/transitions.ts';

const withDescendants = (state) => [state, ...Object.values(state.states).flatMap(withDescendants)];
const states = CHARTS.flatMap(({ chart }) => withDescendants(chart.root));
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

test('every chart in machines/ is listed', async () => {
  const paths = readdirSync('machines', { recursive: true }).filter((path) => path.endsWith('.ts'));
  const modules = await Promise.all(paths.map((path) => import(`../../machines/${path}`)));
  const charts = new Set(modules.flatMap(Object.values).filter((value) => value instanceof StateMachine));
  expect(CHARTS.map(({ chart }) => chart.id).sort()).toEqual([...charts].map(({ id }) => id).sort());
});

test('each caption belongs to a transition, and each transition that decides a fate has one', () => {
  const deciding = transitions
    .map(describeTransition)
    .filter(({ id }) => /^turn\.(route|envelope|silence)\.\w+ (segment|release)\b/.test(id));
  expect(deciding.filter((transition) => !captionOf(transition))).toEqual([]);
  expect(Object.keys(CAPTIONS)).toHaveLength(deciding.length);
});

test('a nested state is a frame, and parallel edges share an arrow', async () => {
  const states = { a: { on: { go: 'b', run: 'b' } }, b: { initial: 'c', states: { c: {} } } };
  const markup = toMarkup((await drawInside(createMachine({ id: 'm', initial: 'a', states }).root)).shape);
  expect(all(markup, /class="arrow" data-transitions="(.*?)"/g)).toEqual(['m.a go,m.a run']);
  expect(markup).toMatch(/data-region="m.b"[^]*data-state="m.b.c"/);
});

test('a guard is drawn by its name, however it is given', async () => {
  const isLate = () => true;
  const guards = ['isOpen', { type: 'isShut' }, { type: 'isOver', params: { most: 2, of: 'x' } }, isLate, undefined];
  const { root } = setup({ guards: { isOpen: isLate, isShut: isLate, isOver: isLate } }).createMachine({
    id: 'm',
    initial: 'a',
    states: { a: { on: { go: guards.map((guard) => ({ guard, target: 'b' })) } }, b: {} },
  });
  const markup = toMarkup((await drawInside(root)).shape);
  expect(all(markup, /\[(.*?)\]/g)).toEqual(['else', 'isLate', 'isOpen', 'isOver(most 2 of x)', 'isShut']);
});

test('descriptions and tags are drawn, of a chart, a frame and a state, and a long one wraps', async () => {
  const c = { description: 'It may have been posted, so only a confirmed resend goes.', tags: ['open', 'doubtful'] };
  const states = { b: { description: 'A frame.', tags: 'busy', initial: 'c', states: { c } } };
  const { root } = createMachine({ id: 'm', description: 'A chart.', initial: 'b', states });
  const markup = toMarkup((await drawInside(root)).shape);
  expect([...markup.matchAll(/class="note".*?>(.*?)</g)].map(([, line]) => line)).toEqual([
    'A chart.',
    'A frame.',
    '#busy',
    expect.stringMatching(/^It may have/),
    expect.stringMatching(/resend goes\.$/),
    '#open #doubtful',
  ]);
});

test('a transition that cannot be drawn is an error, and not left out', async () => {
  const states = { a: { initial: 'c', states: { c: { on: { out: '#m.b' } } } }, b: {} };
  await expect(drawInside(createMachine({ id: 'm', initial: 'a', states }).root)).rejects.toThrow('"m.a.c out"');
  const inward = { a: { on: { in: 'b.c' } }, b: { initial: 'c', states: { c: {} } } };
  await expect(drawInside(createMachine({ id: 'm', initial: 'a', states: inward }).root)).rejects.toThrow('"m.a in"');
});
