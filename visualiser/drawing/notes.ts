import type { AnyStateNode } from 'xstate';
import { textWidth } from './labels.ts';
import { moved, shape, type Figure } from './shape.ts';

const LINE = 15;
const PADDING = 4;
const LEAST_WIDTH = 200;

function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.match(/\S+/g) ?? []) {
    const fits = lines.length > 0 && textWidth(`${lines.at(-1)} ${word}`, 12) <= width;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines;
}

/** Puts a state's description and tags, if it has any, above what is inside it. */
export function belowNotes({ description = '', tags }: AnyStateNode, inside: Figure): Figure {
  const texts = [description, tags.map((tag) => `#${tag}`).join(' ')];
  const lines = texts.flatMap((text) => wrap(text, Math.max(inside.width - 2 * PADDING, LEAST_WIDTH)));
  if (lines.length === 0) return inside;
  const top = lines.length * LINE + (inside.height > 0 ? PADDING : 0);
  const notes = lines.map((line, index) => shape('text', { class: 'note', x: PADDING, y: index * LINE + 11 }, line));
  return {
    width: Math.max(inside.width, ...lines.map((line) => textWidth(line, 12) + 2 * PADDING)),
    height: top + inside.height,
    shape: shape('g', {}, ...notes, moved(0, top, inside.shape)),
  };
}
