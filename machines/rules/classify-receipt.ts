import { inline } from '../../protocol/conversation.ts';
import type { Outcome } from '../../protocol/effects.ts';

/**
 * Reads the result of `channels/publish`. `sent` is the `threadId` of the request, or undefined where it named none.
 * Only a receipt that is exactly right proves anything; every other leaves a post that may exist.
 */
export function classifyReceipt(
  result: unknown,
  sent: string | null | undefined,
  hide = (text: string) => text,
): Outcome & { retryAfterMs?: number } {
  const { delivered, messageId, threadId, partial, reason, retryAfterMs } = (result ?? {}) as Record<string, unknown>;
  const because = typeof reason === 'string' && reason ? `: ${inline(hide(reason), 200)}` : '';
  const unknown = (detail: string): Outcome => ({ outcome: 'unknown', detail: detail + because });

  if (typeof delivered !== 'boolean') return unknown('the receipt does not say whether it was posted');
  if ((partial ?? false) !== false) return unknown('the server posted only a part');
  if (!delivered) {
    if ((messageId ?? null) !== null) return unknown('the server refused, yet named a message');
    const isForNow = typeof retryAfterMs === 'number' && retryAfterMs >= 0 && retryAfterMs < Infinity;
    return {
      outcome: 'failed',
      detail: `the server refused${because}`,
      ...(isForNow && { retryAfterMs: Math.ceil(retryAfterMs) }),
    };
  }
  if (sent === undefined ? typeof threadId === 'string' : threadId !== sent) {
    return unknown(threadId === undefined ? 'the receipt does not name the place' : 'the receipt names another place');
  }
  return {
    outcome: 'delivered',
    messageId: typeof messageId === 'string' || typeof messageId === 'number' ? String(messageId) : null,
  };
}
