// Times the page on a log of a million steps: npm run build && npx tsx bench/wide/page.ts
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { exportLog } from '../../journal/export-log.ts';
import { launchBrowser } from '../../test/browser/browser.ts';
import { recordIncident } from '../../test/visualiser/incident.ts';

const STEPS = 1_000_000;
const SAMPLES = 200;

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

const run = await recordRun();
const folder = await mkdtemp(join(tmpdir(), 'sayso-'));
const file = join(folder, 'long.jsonl');
const repeated = {
  spans: async () => [{ agent: 'ada', first: 1, last: STEPS }],
  steps: async (_, from, length) =>
    Array.from({ length }, (_, index) => ({ ...run[(from + index - 1) % run.length], seq: from + index })),
};
await exportLog(repeated, file);
console.log(`${STEPS} steps, ${Math.round((await stat(file)).size / 1e6)} MB, a checkpoint every ${run.length}`);

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const start = performance.now();
const inspect = spawn(process.execPath, ['dist/cli/main.js', 'inspect', file], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
try {
  await page.goto(String(await once(inspect.stdout, 'data')));
  await page.waitForSelector('[data-lit=active]');
  console.log(`from the command to the last step drawn: ${Math.round(performance.now() - start)} ms`);

  const walks = { 'next step': (index) => STEPS / 2 + index, jump: (index) => 1 + ((index * 618_033) % STEPS) };
  for (const [name, seqAt] of Object.entries(walks)) {
    const times = [];
    for (let index = 0; index < SAMPLES; index++) times.push(await page.evaluate(`(${TIME_STEP})(${seqAt(index)})`));
    const at = (share) => Math.round(times.sort((a, b) => a - b)[Math.ceil(share * SAMPLES) - 1]);
    console.log(`${name}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, slowest ${at(1)} ms`);
  }
} finally {
  inspect.kill();
  await Promise.all([browser.close(), rm(folder, { recursive: true })]);
}
