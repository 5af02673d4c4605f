#!/usr/bin/env node
import { explainFailure } from './explain-failure.ts';
import { flush, ignoreClosedPipes } from './output.ts';
import { createProgram } from './program.ts';

ignoreClosedPipes();
try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = explainFailure(error);
}
// A command is over when its action settles, whatever timers or sockets an abandoned tool has left behind.
await flush();
process.exit();
