import { createInterface } from 'node:readline';
import { describeError } from '../../adapters/describe-error.ts';
import type { Dial } from '../../protocol/link.ts';

/**
 * Serves a connector to the host that spawned this process, and exits when the host or the platform is lost. The host
 * spawns it again, and gives the last line on stderr as the reason.
 */
export async function serveStdio(dial: Dial): Promise<void> {
  const exit = (reason: string) => void process.stderr.write(`Error: ${reason}\n`, () => process.exit(1));
  const life = new AbortController();
  const listener = {
    message: (message: unknown) => void process.stdout.write(`${JSON.stringify(message)}\n`),
    noise: (text: string) => console.error(text),
    closed: (reason: string) => (life.signal.aborted ? process.exit(0) : exit(reason)),
  };
  try {
    const link = await dial(listener, life.signal);
    for await (const line of createInterface({ input: process.stdin })) link.send(JSON.parse(line) as object);
    life.abort();
    await link.close();
  } catch (error) {
    exit(describeError(error));
  }
}
