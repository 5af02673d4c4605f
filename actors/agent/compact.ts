import { within, type Clock } from '../../adapters/clock.ts';
import { CHARS_PER_TOKEN } from '../../prompt/budget.ts';
import { EMPTY_SUMMARY, type CompactionJob, type Compactor } from '../../prompt/compaction.ts';
import { clip } from '../../prompt/present.ts';
import type { EffectOf } from '../../protocol/effects.ts';
import { messageOf } from '../../protocol/errors.ts';
import { addUsage, NO_USAGE, type ModelFailure } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';
import type { ContextSize } from './context-size.ts';
import type { History } from './history.ts';
import { failedMail } from './inference.ts';
import type { Sender } from './mail.ts';

const SUMMARY_SHARE = 0.15;
const MAX_SUMMARY_TOKENS = 4096;
/** The window may be far below the budget, and a summary must free some of it. */
const MOST_OF_REQUEST = 0.25;
const SUMMARY_REQUEST_SHARE = 0.8;
/** Tokens are only estimated, so a summary that kept to its limit must not be shortened. */
const SUMMARY_LEEWAY = 1.5;
const COMPACTION_MS = 10 * 60_000;

interface CompactPorts {
  model: Model;
  compactor: Compactor;
  history: Pick<History, 'summary'>;
  size: ContextSize;
  sender: Pick<Sender, 'send'>;
  clock: Clock;
  jitter: number;
}

/** Has the oldest rounds summarised. It ends in one event, unless the turn has been interrupted meanwhile. */
export async function compact(
  ports: CompactPorts,
  keeps: EffectOf<'compact'>['keeps'],
  signal: AbortSignal,
): Promise<void> {
  const { history, size, sender } = ports;
  if (signal.aborted) return;
  const { messages, from } = size.oldRounds(keeps) ?? {};
  if (!messages || !from) return sender.send({ event: { type: 'compacted' } });

  const spent = { streamId: null, usage: NO_USAGE };
  const infer: Model['infer'] = async (request) => {
    const result = await ports.model.infer(request);
    if (result.ok) spent.usage = addUsage(spent.usage, result.usage);
    return result;
  };
  const model = { id: ports.model.id, vendor: ports.model.vendor, infer };
  const maxTokens = Math.ceil(Math.min(size.budget * SUMMARY_SHARE, size.tokens * MOST_OF_REQUEST, MAX_SUMMARY_TOKENS));
  const requestTokens = Math.ceil(Math.min(size.budget, size.tokens) * SUMMARY_REQUEST_SHARE);
  const summary = await summarise(
    ports,
    { model, messages, summary: history.summary, maxTokens, requestTokens },
    signal,
  );
  if (signal.aborted) return;
  if (typeof summary !== 'string') return sender.send({ spent, ...failedMail(summary, ports.jitter) });
  const text = clip(summary, maxTokens * CHARS_PER_TOKEN * SUMMARY_LEEWAY);
  sender.send({ event: { type: 'compacted' }, summary: { from, text, messages: messages.length }, spent });
}

async function summarise(
  { compactor, clock }: CompactPorts,
  job: Omit<CompactionJob, 'signal'>,
  turnSignal: AbortSignal,
): Promise<string | ModelFailure> {
  const over = new AbortController();
  try {
    // In an array, so that a compactor that returns nothing is not taken for one that timed out.
    const answer = await within(
      clock,
      COMPACTION_MS,
      Promise.all([compactor({ signal: over.signal, ...job })]),
      turnSignal,
    );
    if (!answer) throw new Error('it took too long');
    const [summary] = answer;
    if (typeof summary !== 'string' && typeof summary?.detail !== 'string') throw new Error('it returned no summary');
    return typeof summary === 'string' && summary.trim() === '' ? EMPTY_SUMMARY : summary;
  } catch (error) {
    return { kind: 'transient', detail: `compaction failed: ${messageOf(error)}` };
  } finally {
    over.abort();
  }
}
