import Elk, { type ElkExtendedEdge, type ElkNode, type ElkPoint } from 'elkjs';
import type { Transition } from '../transitions.ts';
import { drawLabels } from './labels.ts';
import { moved, shape, type Figure } from './shape.ts';

export interface Arrow {
  from: string;
  to: string;
  /** All that lead from the one to the other. */
  transitions: Transition[];
}

/** How one graph is laid out. A label in one that runs to the right is kept narrow. */
export interface Manner {
  direction: 'RIGHT' | 'DOWN';
  /** For ELK. */
  options?: Record<string, string>;
}

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.padding': '[top=2,left=2,bottom=2,right=2]',
  'elk.separateConnectedComponents': 'false',
  'elk.spacing.nodeNode': '12',
  'elk.spacing.edgeNode': '8',
  'elk.spacing.edgeEdge': '7',
  'elk.spacing.edgeLabel': '1',
  'elk.spacing.nodeSelfLoop': '14',
  'elk.layered.spacing.nodeNodeBetweenLayers': '12',
  'elk.layered.spacing.edgeNodeBetweenLayers': '11',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '6',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
  'elk.layered.cycleBreaking.strategy': 'MODEL_ORDER',
  'elk.layered.thoroughness': '30',
};

const elk = new (Elk as unknown as typeof Elk.default)();

const at = ({ x, y }: ElkPoint) => `${Math.round(x)} ${Math.round(y)}`;

/** The point `distance` along the way from one point to another, or half way if that is nearer. */
function toward(from: ElkPoint, to: ElkPoint, distance: number): ElkPoint {
  const share = Math.min(0.5, distance / (Math.hypot(to.x - from.x, to.y - from.y) || 1));
  return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
}

function drawArrow({ sections }: ElkExtendedEdge, { transitions }: Arrow) {
  const { startPoint, bendPoints = [], endPoint } = sections![0]!;
  const points = [startPoint, ...bendPoints, endPoint];
  const corners = bendPoints.map(
    (bend, index) => `L${at(toward(bend, points[index]!, 6))}Q${at(bend)} ${at(toward(bend, points[index + 2]!, 6))}`,
  );
  const before = points.at(-2)!;
  const angle = Math.round((Math.atan2(endPoint.y - before.y, endPoint.x - before.x) * 180) / Math.PI);
  return shape(
    'g',
    { class: 'arrow', 'data-transitions': transitions.map(({ id }) => id).join() },
    shape('path', { d: `M${at(startPoint)}${corners.join('')}L${at(toward(endPoint, before, 3))}` }),
    shape('polygon', { points: '0,0 -7,-3.5 -7,3.5', transform: `translate(${at(endPoint)}) rotate(${angle})` }),
  );
}

/** Lays out figures, in the order given where it can, and joins them with labelled arrows. */
export async function drawGraph(nodes: Map<string, Figure>, arrows: Arrow[], manner: Manner): Promise<Figure> {
  const labels = arrows.map(({ transitions }) => drawLabels(transitions, manner.direction === 'RIGHT'));
  const graph: ElkNode = {
    id: 'graph',
    layoutOptions: { ...OPTIONS, 'elk.direction': manner.direction, ...manner.options },
    children: [...nodes].map(([id, { width, height }]) => ({ id, width, height })),
    edges: arrows.map(({ from, to }, index) => {
      const { width, height } = labels[index]!;
      const layoutOptions = { 'elk.edgeLabels.inline': String(from !== to) };
      // ELK passes over a label that has no text.
      const label = { text: 'label', width, height, layoutOptions };
      return { id: `${from} ${to}`, sources: [from], targets: [to], labels: height > 0 ? [label] : [] };
    }),
  };
  const { width, height, children, edges } = (await elk.layout(graph)) as Required<ElkNode>;
  return {
    width,
    height,
    shape: shape(
      'g',
      {},
      ...edges.map((edge, index) => drawArrow(edge, arrows[index]!)),
      ...edges.flatMap((edge, index) => edge.labels!.map(({ x, y }) => moved(x!, y!, labels[index]!.shape))),
      ...children.map(({ id, x, y }) => moved(x!, y!, nodes.get(id)!.shape)),
    ),
  };
}
