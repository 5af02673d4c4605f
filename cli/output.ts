/** What a terminal would obey or reorder: every control but tab and newline, and the bidirectional overrides. */
const UNSAFE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Shows control characters as `\u001b`. That is JSON's own notation, so JSON text keeps its meaning. */
export const terminalSafe = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Writes a line to stdout. Anyone's words are safe in it. */
export const print = (text = ''): void => void process.stdout.write(`${terminalSafe(text)}\n`);

/** Writes a line to stderr. Anyone's words are safe in it. */
export const warn = (text: string): void => void process.stderr.write(`${terminalSafe(text)}\n`);

export const printJson = (value: unknown): void => print(JSON.stringify(value));

/** Sets later lines in, so that a line of someone's text cannot pass for one of ours. */
export const indent = (text: string, by = '    '): string => text.replaceAll('\n', `\n${by}`);

export const numbered = (steps: string[]): string =>
  steps.map((step, index) => `  ${index + 1}. ${step.replace(/\n(?=.)/g, '\n   ')}`).join('\n');

/** Resolves when all that has been written has left the process. */
export async function flush(): Promise<void> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
}

/** A reader that has seen enough, as `head` has, or a terminal that has hung up, is no failure. */
export function ignoreClosedPipes(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE' || error.code === 'EIO') return;
      if (stream === process.stdout && !process.exitCode) warn(`Cannot write the output: ${error.message}`);
      process.exitCode = 1;
    });
  }
}

/** Rows in columns. Each cell is one line. */
export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}

/** As `2030-01-07 09:00:00`, which is how Swedish writes it. */
export const localTime = (time: number): string => new Date(time).toLocaleString('sv');
