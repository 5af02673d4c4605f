// Retakes docs/visualiser.png: npm run build:page && npx tsx test/browser/screenshot.ts
import { serveVisualiser } from '../../visualiser/index.ts';
import { recordIncident } from '../visualiser/incident.ts';
import { launchBrowser } from './browser.ts';

const { host, room, drafted, stop } = await recordIncident();
const visualiser = await serveVisualiser(host, { room });
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, deviceScaleFactor: 1.5 });
await page.goto(`${visualiser.url}#step=${drafted}`);
for (const part of ['.segment', '.row', '.own', 'h2 .badge']) await page.waitForSelector(part);
await page.screenshot({ path: 'docs/visualiser.png' });
await Promise.all([browser.close(), visualiser.close(), stop()]);
