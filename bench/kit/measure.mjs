import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ENVIRONMENT = {
  LANGCHAIN_CALLBACKS_BACKGROUND: 'false',
  LANGSMITH_TRACING: 'false',
  LANGCHAIN_TRACING_V2: 'false',
};

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];
export const median = (values) => percentile(values, 0.5);
export const bytesIn = (dir) => readdirSync(dir).reduce((sum, file) => sum + statSync(join(dir, file)).size, 0);

/** Milliseconds that `work` takes. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Milliseconds of CPU that this process spends during `work`, on all its threads. */
export async function cpuTimed(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Runs the export `name` of a module in a fresh process, with a new folder as `dir`, and returns its result. */
export function inFreshProcess(module, name, options = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'sayso-bench-'));
  try {
    const args = [
      '--expose-gc',
      fileURLToPath(new URL('worker.mjs', import.meta.url)),
      String(module),
      name,
      JSON.stringify({ ...options, dir }),
    ];
    const env = { PATH: process.env.PATH, ...ENVIRONMENT };
    return JSON.parse(execFileSync(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] }));
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
