// Redraws docs/charts from the machines.
import { writeFileSync } from 'node:fs';
import { chartFiles } from '../visualiser/drawing/chart-files.ts';

for (const [name, content] of Object.entries(await chartFiles())) writeFileSync(`docs/charts/${name}`, content);
