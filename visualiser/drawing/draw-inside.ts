import type { AnyStateNode } from 'xstate';
import { describeTransition, transitionsOf } from '../transitions.ts';
import { drawGraph, type Arrow } from './draw-graph.ts';
import { drawLabels, textWidth } from './labels.ts';
import { mannerOf, SHARED_ROW } from './manners.ts';
import { belowNotes } from './notes.ts';
import { moved, shape, type Figure, type Shape, type Size } from './shape.ts';

const TITLE = 26;
const MARGIN = 10;
const ARROW_GAP = 9;

const childrenOf = (state: AnyStateNode) => Object.values(state.states) as AnyStateNode[];
const described = (state: AnyStateNode) => transitionsOf(state).map(describeTransition);

/** The transitions that leave the state as it is. One that only keeps an event from the parent is not drawn. */
function staying(state: AnyStateNode): Figure {
  const transitions = transitionsOf(state).filter(({ target, actions }) => !target && actions.length > 0);
  return drawLabels(transitions.map(describeTransition), false);
}

function box(name: string, labels: Figure, attributes: Shape['attributes'], least: Size, initial = false): Figure {
  const indent = initial ? 22 : 10;
  const width = Math.max(textWidth(name, 14) + indent + 10, labels.width + 10, least.width);
  const height = Math.max(TITLE + (labels.height > 0 ? labels.height + 5 : 0), least.height);
  const parts = [shape('rect', { width, height, rx: 7 }), shape('text', { class: 'name', x: indent, y: 18 }, name)];
  if (initial) parts.push(shape('circle', { cx: 12, cy: 13, r: 4 }));
  if (labels.height > 0) parts.push(moved(6, TITLE - 1, labels.shape));
  return { width, height, shape: shape('g', attributes, ...parts) };
}

function arrowsIn(state: AnyStateNode): Arrow[] {
  const arrows = new Map<string, Arrow>();
  const inside = new Set(childrenOf(state).map(({ id }) => id));
  for (const transition of [state, ...childrenOf(state)].flatMap(described)) {
    const { source: from, target: to } = transition;
    if (to === null) continue;
    if (!inside.has(to)) {
      if (inside.has(from) && !to.startsWith(`${from}.`)) throw new Error(`"${transition.id}" leaves ${state.id}`);
      continue;
    }
    const arrow = arrows.get(`${from} ${to}`) ?? { from, to, transitions: [] };
    arrow.transitions.push(transition);
    arrows.set(`${from} ${to}`, arrow);
  }
  return [...arrows.values()];
}

/** A state's own transitions hold in each of its children, so they start from a box that stands for them all. */
async function drawChildren(state: AnyStateNode): Promise<Figure> {
  const arrows = arrowsIn(state);
  const manner = mannerOf(state.id);
  const roomForArrows = ({ id }: AnyStateNode): Size => {
    const length = ARROW_GAP * arrows.filter(({ from, to }) => from === id || to === id).length;
    return manner.direction === 'DOWN' ? { width: length, height: 0 } : { width: 0, height: length };
  };
  const nodes = new Map<string, Figure>();
  if (transitionsOf(state).length > 0)
    nodes.set(state.id, box('any state', staying(state), { class: 'any' }, roomForArrows(state)));
  for (const child of childrenOf(state)) nodes.set(child.id, await drawState(child, roomForArrows(child)));
  return drawGraph(nodes, arrows, manner);
}

/** A figure that can be drawn at any size from its least upward. */
interface Elastic extends Size {
  draw(width: number, height: number): Shape;
}

const framed = (state: AnyStateNode, content: Figure): Elastic => ({
  width: content.width + 2 * MARGIN,
  height: content.height + TITLE + MARGIN,
  draw: (width, height) =>
    shape(
      'g',
      { class: 'region', 'data-region': state.id },
      shape('rect', { width, height, rx: 10 }),
      shape('text', { class: 'name', x: MARGIN + 2, y: 19 }, state.id),
      moved((width - content.width) / 2, (height + TITLE - MARGIN - content.height) / 2, content.shape),
    ),
});

/** Lines parts up along one dimension, and shares out any room that is left over. */
function stack(along: 'width' | 'height', parts: Elastic[]): Elastic {
  const least = parts.reduce((sum, part) => sum + part[along] + MARGIN, -MARGIN);
  const most = (side: 'width' | 'height') => (side === along ? least : Math.max(...parts.map((part) => part[side])));
  return {
    width: most('width'),
    height: most('height'),
    draw(width, height) {
      const spare = ({ width, height }[along] - least) / parts.length;
      let next = 0;
      const placed = parts.map((part) => {
        const [start, length] = [next, part[along] + spare];
        next += length + MARGIN;
        return along === 'width'
          ? moved(start, 0, part.draw(length, height))
          : moved(0, start, part.draw(width, length));
      });
      return shape('g', {}, ...placed);
    },
  };
}

async function drawRegions(state: AnyStateNode): Promise<Elastic> {
  const regions = new Map<string, Elastic>();
  for (const region of childrenOf(state)) regions.set(region.id, framed(region, await drawInside(region)));
  const columns = SHARED_ROW.map((ids) => ids.flatMap((id) => regions.get(id) ?? []))
    .filter((column) => column.length > 0)
    .map((column) => stack('height', column));
  const alone = [...regions].flatMap(([id, region]) => (SHARED_ROW.flat().includes(id) ? [] : [region]));
  return stack('height', columns.length > 0 ? [stack('width', columns), ...alone] : alone);
}

const atLeastSize = (elastic: Elastic): Figure => {
  const { width, height } = elastic;
  return { width, height, shape: elastic.draw(width, height) };
};

/** Draws all that is inside a state, or inside a chart's root. */
export const drawInside = async (state: AnyStateNode): Promise<Figure> =>
  belowNotes(state, state.type === 'parallel' ? atLeastSize(await drawRegions(state)) : await drawChildren(state));

async function drawState(state: AnyStateNode, least: Size): Promise<Figure> {
  if (childrenOf(state).length > 0) return atLeastSize(framed(state, await drawInside(state)));
  const attributes = { class: state.type === 'final' ? 'state final' : 'state', 'data-state': state.id };
  return box(
    state.key,
    belowNotes(state, staying(state)),
    attributes,
    least,
    state.parent?.initial.target[0] === state,
  );
}
