import { CHARTS } from '../charts.ts';
import { drawInside } from './draw-inside.ts';
import type { Figure } from './shape.ts';

/** Each chart's drawing, by the chart's id. The build makes them, so a running visualiser lays nothing out. */
export async function drawCharts(): Promise<Record<string, Figure>> {
  const figures: Record<string, Figure> = {};
  for (const { chart } of CHARTS) figures[chart.id] = await drawInside(chart.root);
  return figures;
}
