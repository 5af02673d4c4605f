import { h, type ComponentChild } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Figure, Shape } from '../drawing/shape.ts';
import type { StepView } from '../views.ts';
import { classes, regionName, tally } from './format.ts';

/** The build lays the charts out, and puts them here. */
declare const DRAWINGS: Record<string, Figure>;

const toNode = (node: Shape | string): ComponentChild =>
  typeof node === 'string' ? node : h(node.tag, node.attributes, node.children.map(toNode));

/** Built once. Lighting a step only changes attributes. */
const FIGURES = Object.entries(DRAWINGS).map(([id, { width, height, shape }]) => {
  return (
    <figure data-region={id}>
      <figcaption>{regionName(id)}</figcaption>
      <svg class="chart" width={width + 2} viewBox={`-1 -1 ${width + 2} ${height + 2}`}>
        {toNode(shape)}
      </svg>
    </figure>
  );
});

function light(canvas: HTMLElement, view: StepView | undefined): void {
  const lights = new Map<string, string>();
  for (const id of view?.trail ?? []) lights.set(id, 'earlier');
  for (const { id } of view?.taken ?? []) lights.set(id, 'taken');
  for (const element of canvas.querySelectorAll<SVGElement>('[data-transitions]')) {
    const lit = element.dataset.transitions!.split(',').map((id) => lights.get(id));
    element.dataset.lit = lit.includes('taken') ? 'taken' : lit.includes('earlier') ? 'earlier' : '';
  }
  for (const element of canvas.querySelectorAll<SVGElement>('[data-state]')) {
    const standing = view?.standings.find(({ region, states }) =>
      states.some((state) => `${region}.${state}` === element.dataset.state),
    );
    element.dataset.lit = standing ? (standing.over ? 'ended' : 'active') : '';
  }
}

export function Charts({ view }: { view?: StepView }) {
  const canvas = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => light(canvas.current!, view), [view]);

  const reveal = (region: string) =>
    canvas.current!.querySelector(`[data-region="${region}"]`)?.scrollIntoView({ block: 'nearest' });

  return (
    <section class="charts" aria-label="Charts">
      <nav aria-label="Where each chart stands">
        {view?.standings.map(({ region, states, over }) => (
          <button
            class={classes({ over, moved: view.taken.some(({ source }) => `${source}.`.startsWith(`${region}.`)) })}
            title="Show this chart"
            onClick={() => reveal(region)}
          >
            <small>{regionName(region)}</small>
            <b>{tally(states) || '–'}</b>
          </button>
        ))}
        <ul class="legend">
          <li class="active">active</li>
          <li class="taken">this step</li>
          <li class="ended">ended in</li>
          <li class="earlier">earlier in the turn</li>
        </ul>
      </nav>
      <div class="canvas scrolls" ref={canvas}>
        {FIGURES}
      </div>
    </section>
  );
}
