// Bundles the visualiser's page, with the charts already laid out.
import { build } from 'esbuild';
import { readFileSync } from 'node:fs';
import { drawCharts } from '../visualiser/drawing/draw-charts.ts';

await build({
  entryPoints: ['main.tsx', 'main.css', 'index.html', 'icon.svg'].map((name) => `visualiser/page/${name}`),
  outdir: 'dist/visualiser/page',
  bundle: true,
  minify: true,
  format: 'esm',
  loader: { '.html': 'copy', '.svg': 'copy' },
  define: { DRAWINGS: JSON.stringify(await drawCharts()) },
  banner: { js: `/*! Includes Preact.\n\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
});
