import { agentChart } from '../../machines/agent/agent.ts';
import { deliveryChart } from '../../machines/delivery.ts';
import { outgoingStreamChart } from '../../machines/outgoing-stream.ts';
import { scriptRoundChart } from '../../machines/script-round.ts';
import { turnChart } from '../../machines/turn/turn.ts';
import { drawInside } from './draw-inside.ts';
import type { Figure } from './shape.ts';

export const CHARTS = [agentChart, turnChart, scriptRoundChart, outgoingStreamChart, deliveryChart];

/** Each chart's drawing, by the chart's id. The build makes them, so a running visualiser lays nothing out. */
export async function drawCharts(): Promise<Record<string, Figure>> {
  const figures: Record<string, Figure> = {};
  for (const { id, root } of CHARTS) figures[id] = await drawInside(root);
  return figures;
}
