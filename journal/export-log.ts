import { Refused } from '../protocol/errors.ts';
import { LOG_FORMAT, type LogHeader } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import { stepLine, type LogEnd } from './lines.ts';
import { pages } from './pages.ts';
import { Redactor } from './redact.ts';
import { isChosen, unknownAgent } from './select.ts';
import { writeWhole } from './write-whole.ts';

export interface ExportOptions {
  /** Only this agent and its forks. */
  agent?: string;
  /** Drop every word, and replace every name with a pseudonym. The log still replays. */
  redact?: boolean;
  onProgress?: (steps: number, total: number) => void;
  /** Abandons the export, and leaves no file behind. */
  signal?: AbortSignal;
  clock?: { now(): number };
}

export interface Exported {
  steps: number;
  agents: number;
  /** The agents whose oldest steps had expired, by their real names. */
  expired: string[];
}

/** Writes the journal, as far as it went when the export began, to the file `out` as JSON Lines. */
export async function exportLog(reader: JournalReader, out: string, options: ExportOptions = {}): Promise<Exported> {
  const { agent: wanted, redact = false, onProgress, signal, clock = Date } = options;
  const all = await reader.spans();
  const spans = all.filter(({ agent }) => isChosen(agent, wanted));
  if (wanted !== undefined && spans.length === 0) {
    throw unknownAgent(
      wanted,
      all.map(({ agent }) => agent),
    );
  }
  const total = spans.reduce((sum, { first, last }) => sum + last - first + 1, 0);
  const expired = spans.filter(({ first }) => first > 1).map(({ agent }) => agent);
  const redactor = redact ? new Redactor() : undefined;
  const nameOf = (agent: string) => redactor?.agent(agent) ?? agent;

  async function* lines(): AsyncGenerator<string> {
    const header: LogHeader = {
      log: 'sayso',
      format: LOG_FORMAT,
      exportedAt: clock.now(),
      redacted: redact,
      expired: expired.map(nameOf),
    };
    yield `${JSON.stringify(header)}\n`;
    let written = 0;
    for (const { agent, first, last } of spans) {
      let next = first;
      for await (const page of pages(reader, agent, first, last)) {
        if (page[0]!.seq !== next || page.at(-1)!.seq !== next + page.length - 1) break;
        yield page.map((step) => stepLine(redactor?.step(step) ?? step)).join('');
        next += page.length;
        written += page.length;
        onProgress?.(written, total);
      }
      if (next <= last) throw new Refused(`Steps of ${agent} were deleted during the export. Run it again.`);
    }
    const end: LogEnd = { end: total, spans: spans.map((span) => ({ ...span, agent: nameOf(span.agent) })) };
    yield `${JSON.stringify(end)}\n`;
  }

  await writeWhole(out, lines(), signal);
  return { steps: total, agents: spans.length, expired };
}
