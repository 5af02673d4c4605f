import { existsSync } from 'node:fs';
import { extname, relative, sep } from 'node:path';
import { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { redactRecording } from '../../journal/incident/redact-recording.ts';
import { plural } from '../../journal/story/phrases.ts';
import { writeWhole } from '../../journal/write-whole.ts';
import { ConfigError, messageOf, Refused } from '../../protocol/errors.ts';
import type { Recording } from '../../protocol/incident.ts';
import { namesIn, rulesOf } from '../../testing/incident-config.ts';
import { playIncident } from '../../testing/play-incident.ts';
import { print, warn } from '../output.ts';
import { withOperator } from '../with-operator.ts';
import { testSource, type Dialect } from './test-source.ts';

interface Flags {
  config: string;
  out?: string;
  agent?: string;
  redact?: true;
}

/** Jest with no flag runs a `.js` file as CommonJS, whatever package.json says. */
function dialectOf(file: string): Dialect {
  const extension = extname(file);
  if (extension === '.js' || extension === '.cjs') return 'commonjs';
  if (extension === '.mjs') return 'module';
  if (/^\.[cm]?ts$/.test(extension)) return 'typescript';
  throw new ConfigError(`--out ${file}: the name of a test ends in .js, .cjs, .mjs or .ts.`);
}

/** A test that fails before anyone has edited it would be a puzzle, so the command says so. */
async function tryOut({ incident, outcome, leftOut }: Recording, config: string): Promise<void> {
  const causes = ['a change to the config since then', 'an earlier turn', ...leftOut];
  const problem = await playIncident(incident, config).then(
    (played) =>
      !isDeepStrictEqual(played, outcome) && `it does not end as it did. Possible causes: ${causes.join('; ')}.`,
    messageOf,
  );
  if (problem) warn(`The test fails as it stands: ${problem}`);
  else print('It passes as it stands. Change its expectation to what should have happened.');
}

export async function exportTest(messageId: string, flags: Flags): Promise<void> {
  const { config, out = 'incident.test.js', agent, redact } = flags;
  const dialect = dialectOf(out);
  if (existsSync(out)) throw new Refused(`${out} exists, and may have been edited. Remove it, or give another --out.`);
  const recorded = await withOperator(config, (operator) => operator.incident(messageId, agent));
  const recording = redact ? redactRecording(recorded, namesIn(await rulesOf(config))) : recorded;

  const title = `what ${recording.incident.agent} posts after ${redact ? 'a recorded message' : `message ${messageId}`}`;
  const source = testSource(recording, title, relative('.', config).split(sep).join('/'), dialect);
  await writeWhole(out, Readable.from([source]));
  const privacy = redact
    ? "with no words, and no names but the config's"
    : "with people's words in it (--redact masks them)";
  print(`Wrote a test of ${plural(recording.incident.events.length, 'event')} to ${out}, ${privacy}.`);
  await tryOut(recording, config);
}
