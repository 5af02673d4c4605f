// Retakes docs/visualiser.png: npm run build:page && npx tsx test/browser/screenshot.ts
import { serveVisualiser } from '../../visualiser/index.ts';
import { recordTwoDays } from '../visualiser/two-days.ts';
import { launchBrowser } from './browser.ts';

const { host, clock, stop } = await recordTwoDays();
const visualiser = await serveVisualiser(host);
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1200, height: 830 }, deviceScaleFactor: 1.5 });
await page.clock.setFixedTime(clock.now());
await page.goto(visualiser.url);
await page.locator('.item', { hasText: '#billing' }).click();
for (const part of ['.unposted', 'header .badge']) await page.waitForSelector(part);
await page.screenshot({ path: 'docs/visualiser.png' });
await Promise.all([browser.close(), visualiser.close(), stop()]);
