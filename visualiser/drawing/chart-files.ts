import { readFile } from 'node:fs/promises';
import { drawCharts } from './draw-charts.ts';
import { shape, toMarkup } from './shape.ts';

const EDGE = 12;

const readStyle = (name: string) => readFile(new URL(`../page/styles/${name}.css`, import.meta.url), 'utf8');

/** The content of each file in docs/charts, by its name: the page's drawing with the page's styles. */
export async function chartFiles(): Promise<Record<string, string>> {
  const style = shape('style', {}, await readStyle('colours'), await readStyle('chart'));
  const files = Object.entries(await drawCharts()).map(([id, figure]) => {
    const [width, height] = [Math.round(figure.width) + 2 * EDGE, Math.round(figure.height) + 2 * EDGE];
    const viewBox = `${-EDGE} ${-EDGE} ${width} ${height}`;
    const attributes = { xmlns: 'http://www.w3.org/2000/svg', class: 'chart', width, height, viewBox };
    const name = id.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
    return [`${name}.svg`, `${toMarkup(shape('svg', attributes, style, figure.shape))}\n`] as const;
  });
  return Object.fromEntries(files);
}
