/** An SVG element as plain data: the page builds DOM nodes from it, and the docs write it out. */
export interface Shape {
  tag: string;
  attributes: Record<string, string | number>;
  children: (Shape | string)[];
}

export interface Size {
  width: number;
  height: number;
}

/** A shape with its top left corner at the origin. */
export interface Figure extends Size {
  shape: Shape;
}

export function shape(tag: string, attributes: Shape['attributes'], ...children: Shape['children']): Shape {
  const rounded = Object.entries(attributes).map(
    ([name, value]) => [name, typeof value === 'number' ? Math.round(value) : value] as const,
  );
  return { tag, attributes: Object.fromEntries(rounded), children };
}

export const moved = (x: number, y: number, ...children: Shape[]): Shape =>
  shape('g', { transform: `translate(${Math.round(x)} ${Math.round(y)})` }, ...children);

const escape = (text: string | number) => String(text).replace(/[&<"]/g, (char) => `&#${char.charCodeAt(0)};`);

export function toMarkup(node: Shape | string): string {
  if (typeof node === 'string') return escape(node);
  const attributes = Object.entries(node.attributes).map(([name, value]) => ` ${name}="${escape(value)}"`);
  const gap = node.tag === 'g' || node.tag === 'svg' ? '\n' : '';
  return `<${[node.tag, ...attributes].join('')}>${['', ...node.children.map(toMarkup), ''].join(gap)}</${node.tag}>`;
}
