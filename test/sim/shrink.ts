import type { Script } from './script.ts';

/** Every value that differs from `value` by one simplification: a list is shorter, or a field is at its plainest. */
function* simpler(value, key = '') {
  if (Array.isArray(value)) {
    // An agent keeps its servers and peers, since the steps name them.
    if (key === 'servers' || key === 'peers') return;
    for (let size = Math.ceil(value.length / 2); size >= 1; size >>= 1)
      for (let at = 0; at < value.length; at += size) yield value.toSpliced(at, size);
    for (const [at, item] of value.entries()) for (const next of simpler(item)) yield value.with(at, next);
  } else if (typeof value === 'object') {
    for (const [name, field] of Object.entries(value))
      for (const next of simpler(field, name)) yield { ...value, [name]: next };
  } else if (key in PLAINEST && value !== PLAINEST[key]) yield PLAINEST[key];
}

const PLAINEST = {
  rush: undefined,
  under: undefined,
  author: undefined,
  afterMs: 0,
  forMs: 0,
  diskTurns: 0,
  times: 1,
  count: 1,
  ending: 'stop',
  long: false,
  revisable: false,
  batch: false,
  expires: false,
  again: false,
  hidden: false,
  odd: false,
  first: false,
  hasCron: false,
  powerCut: false,
};

/** Simplifies a script for as long as `fails` holds of it. */
export async function shrink(script: Script, fails: (script: Script) => Promise<boolean>): Promise<Script> {
  const candidates = function* () {
    for (const steps of simpler(script.steps)) yield { ...script, steps };
    for (const setup of simpler(script.setup)) yield { ...script, setup };
  };
  for (let shrunk = true; shrunk;) {
    shrunk = false;
    for (const candidate of candidates()) {
      if (!(await fails(candidate))) continue;
      [script, shrunk] = [candidate, true];
      break;
    }
  }
  return script;
}
