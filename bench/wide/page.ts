// Times the page on a million steps: npm run build && npx tsx bench/wide/page.ts [log | store [FOLDER]]
// The store takes minutes to build. One in FOLDER is kept, and used again.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, stat } from 'node:fs/promises';
import { loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { exportLog } from '../../journal/export-log.ts';
import { launchBrowser } from '../../test/browser/browser.ts';
import { recordIncident } from '../../test/visualiser/incident.ts';
import { sayso, startHost } from '../kit/host.mjs';
import { talk } from './search.mjs';

const STEPS = 1_000_000;
const SAMPLES = 200;
/** Each has 100 turns of 8 steps. */
const CHANNELS = STEPS / 800;
const QUERIES = ['invoice', 'weather', 'weather from:noor in:c7', 'w2bz w1az', 'zebra'];
const SEARCHES = 5;

/** Real steps from one checkpoint to the next, which replay however often they are repeated. */
async function recordRun() {
  const { room, model, steps, idle, stop } = await recordIncident();
  model.otherwise = 'It finished at 09:12, and all checks pass.';
  const next = () => steps.findIndex(({ checkpoint, seq }) => checkpoint && seq > 1);
  while (next() < 0) await room.mention('general').then(idle);
  await stop();
  return steps.slice(0, next());
}

/** Runs in the page. From moving the slider to the frame that follows the step's arrival. */
const TIME_STEP = `async (seq) => {
  const start = performance.now();
  const slider = document.querySelector('[type=range]');
  slider.value = seq;
  slider.dispatchEvent(new Event('input'));
  const heading = document.querySelector('.step h2 span');
  while (heading.textContent !== 'Step ' + seq.toLocaleString('en')) await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
  return performance.now() - start;
}`;

/** Runs in the page. From Enter to the frame with the first result, or with the news that there is none. */
const TIME_SEARCH = `async (query) => {
  const input = document.querySelector('.search input');
  const start = performance.now();
  input.value = query;
  input.form.requestSubmit();
  while (!document.querySelector('.results :is(.item, [aria-busy=false])'))
    await new Promise(requestAnimationFrame);
  await new Promise((done) => setTimeout(done));
  return [Math.round(performance.now() - start), document.querySelectorAll('.results .item').length];
}`;

const since = (start) => `${Math.round(performance.now() - start)} ms`;

/** Gives `use` the URL of a `sayso inspect` that runs in `cwd`. */
async function inspect(cwd, args, use) {
  const command = [resolve('dist/cli/main.js'), 'inspect', ...args];
  const child = spawn(process.execPath, command, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    await use(String(await once(child.stdout, 'data')).trim());
  } finally {
    await page.goto('about:blank');
    child.kill();
    await once(child, 'exit');
  }
}

async function timeLog() {
  const run = await recordRun();
  const file = join(folder, 'long.jsonl');
  const repeated = {
    spans: async () => [{ agent: 'ada', first: 1, last: STEPS }],
    steps: async (_, from, length) =>
      Array.from({ length }, (_, index) => ({ ...run[(from + index - 1) % run.length], seq: from + index })),
  };
  await exportLog(repeated, file);
  console.log(`${STEPS} steps, ${Math.round((await stat(file)).size / 1e6)} MB, a checkpoint every ${run.length}`);

  let start = performance.now();
  await inspect(folder, [file], async (url) => {
    await page.goto(`${url}#view=steps`);
    await page.waitForSelector('[data-lit=active]');
    console.log(`from the command to the last step drawn: ${since(start)}`);

    const walks = { 'next step': (index) => STEPS / 2 + index, jump: (index) => 1 + ((index * 618_033) % STEPS) };
    for (const [name, seqAt] of Object.entries(walks)) {
      const times = [];
      for (let index = 0; index < SAMPLES; index++) times.push(await page.evaluate(`(${TIME_STEP})(${seqAt(index)})`));
      const at = (share) => Math.round(times.sort((a, b) => a - b)[Math.ceil(share * SAMPLES) - 1]);
      console.log(`${name}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, slowest ${at(1)} ms`);
    }

    start = performance.now();
    await page.goto(`${url}#`);
    await page.waitForSelector('.bubble', { timeout: 0 });
    console.log(`the first chat of the log: ${since(start)}`);
  });
}

/** A search reads on after its first result, which must not be timed as a part of the next. */
async function endSearch() {
  await page.evaluate(`location.hash = 'view=schedules'`);
  await page.waitForSelector('.cards');
  await (await lastSearch.response()).finished();
}

async function timeSearches(name, url) {
  const start = performance.now();
  await page.goto(url);
  await page.waitForSelector('.bubble');
  console.log(`${name}: the list and its first chat in ${since(start)}`);
  for (const query of QUERIES) {
    const runs = [];
    while (runs.length < SEARCHES) {
      runs.push(await page.evaluate(`(${TIME_SEARCH})(${JSON.stringify(query)})`));
      await endSearch();
    }
    const times = runs.map(([ms]) => ms).sort((a, b) => a - b);
    const spread = `first ${runs[0][0]} ms, median ${times[SEARCHES >> 1]} ms, slowest ${times.at(-1)} ms`;
    console.log(`  ${query}: ${spread}; ${runs[0][1] ? 'found' : 'none'}, at a load of ${loadavg()[0].toFixed(1)}`);
  }
}

async function timeStore(dir) {
  await mkdir(dir, { recursive: true });
  if (!existsSync(join(dir, 'data'))) await (await talk(dir, CHANNELS)).stop();
  // This also writes the config that `inspect` reads.
  await sayso(dir, 'status');
  await inspect(dir, [], (url) => timeSearches('a stopped store', url));
  const { host, stop } = await startHost(dir, { channels: CHANNELS, agent: { forks: true } });
  try {
    const steps = (await host.spans()).reduce((sum, { first, last }) => sum + last - first + 1, 0);
    await inspect(dir, [], (url) => timeSearches(`a running host with ${steps} steps`, url));
  } finally {
    await stop();
  }
}

const [only, kept] = process.argv.slice(2);
const folder = await mkdtemp(join(tmpdir(), 'sayso-'));
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
let lastSearch;
page.on('request', (request) => request.url().endsWith('/search') && (lastSearch = request));
try {
  if (only !== 'store') await timeLog();
  if (only !== 'log') await timeStore(resolve(kept ?? folder));
} finally {
  await Promise.all([browser.close(), rm(folder, { recursive: true })]);
}
