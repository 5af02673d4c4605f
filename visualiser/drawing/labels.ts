import type { Transition } from '../transitions.ts';
import { captionOf } from './captions.ts';
import { moved, shape, type Figure } from './shape.ts';

const LINE = 15;
const PADDING = 4;
const INDENT = 8;
const LONG_GUARD = 20;

const EMS: [RegExp, number][] = [
  [/[ijl]/, 0.23],
  [/[ftrI [\]-]/, 0.31],
  [/[mwMW→]/, 0.88],
  [/[A-Z]/, 0.7],
];

/** An estimate for Helvetica and its look-alikes, so that a drawing does not depend on the fonts at hand. */
export const textWidth = (text: string, size: number): number =>
  Math.ceil(size * [...text].reduce((sum, char) => sum + (EMS.find(([chars]) => chars.test(char))?.[1] ?? 0.55), 0));

type Span = [kind: string, text: string];

function linesOf(transition: Transition, narrow: boolean): Span[][] {
  const { event, guard } = transition;
  const caption = captionOf(transition);
  const spans: Span[] = [];
  if (event) spans.push(['event', event]);
  if (guard) spans.push(['guard', `[${guard}]`]);
  if (caption) spans.push(['caption', `→ ${caption}`]);
  const wraps = event && guard && guard !== 'else' && (narrow || guard.length > LONG_GUARD);
  return wraps ? [spans.toSpliced(1, 1), [spans[1]!]] : [spans];
}

/** One row for each transition, so that each can be lit alone. `narrow` puts a guard under its event. */
export function drawLabels(transitions: Transition[], narrow: boolean): Figure {
  const rows = transitions.map((transition) => ({ id: transition.id, lines: linesOf(transition, narrow) }));
  const widthOf = (spans: Span[], line: number) =>
    line * INDENT + textWidth(spans.map(([, text]) => text).join(' '), 12);
  const width = Math.max(0, ...rows.flatMap(({ lines }) => lines.map(widthOf))) + 2 * PADDING;
  let height = 0;
  const shapes = rows.map(({ id, lines }) => {
    const row = shape(
      'g',
      { class: 'label', 'data-transitions': id },
      shape('rect', { width, height: lines.length * LINE, rx: 3 }),
      ...lines.map((spans, line) =>
        shape(
          'text',
          { x: PADDING + line * INDENT, y: line * LINE + 11 },
          ...spans.map(([kind, text], index) => shape('tspan', { class: kind }, index > 0 ? ` ${text}` : text)),
        ),
      ),
    );
    const placed = moved(0, height, row);
    height += lines.length * LINE;
    return placed;
  });
  return { width, height, shape: shape('g', {}, ...shapes) };
}
