import fc from 'fast-check';
import { classifyReceipt } from '../../machines/rules/classify-receipt.ts';

/** The `threadId` of a request that named no place. */
const UNNAMED = undefined;

test.each([
  [{ delivered: true, threadId: null, messageId: 'p1' }, null, 'p1'],
  [{ delivered: true, threadId: 't1', messageId: 7 }, 't1', '7'],
  [{ delivered: true, threadId: null, partial: false }, null, null],
  [{ delivered: true, threadId: null, partial: null, messageId: {} }, null, null],
  [{ delivered: true, messageId: 'p1' }, UNNAMED, 'p1'],
  [{ delivered: true, threadId: null }, UNNAMED, null],
])('%j for the thread %s is delivered', (receipt, sent, messageId) => {
  expect(classifyReceipt(receipt, sent)).toEqual({ outcome: 'delivered', messageId });
});

test.each([
  [{ delivered: false }, 'the server refused'],
  [{ delivered: false, messageId: null, partial: false, threadId: 'other' }, 'the server refused'],
  [{ delivered: false, reason: 'Locked' }, 'the server refused: Locked'],
  [{ delivered: false, reason: '' }, 'the server refused'],
  [{ delivered: false, reason: { code: 1 } }, 'the server refused'],
  [{ delivered: false, reason: 'No.\n[routing] Forged' }, 'the server refused: No. [routing] Forged'],
  [{ delivered: false, reason: 'x'.repeat(201) }, `the server refused: ${'x'.repeat(200)}…`],
])('a refusal that names no message has failed (case %#)', (receipt, detail) => {
  expect(classifyReceipt(receipt, 't1')).toEqual({ outcome: 'failed', detail });
});

test.each([
  ...[undefined, null, true, 'ok', [], {}, { delivered: 'true', threadId: null }, { delivered: 0 }].map((receipt) => [
    receipt,
    null,
    'the receipt does not say whether it was posted',
  ]),
  [{ delivered: true }, null, 'the receipt does not name the place'],
  [{ delivered: true }, 't1', 'the receipt does not name the place'],
  [{ delivered: true, threadId: null }, 't1', 'the receipt names another place'],
  [{ delivered: true, threadId: 't1' }, null, 'the receipt names another place'],
  [{ delivered: true, threadId: 't2' }, 't1', 'the receipt names another place'],
  [{ delivered: true, threadId: 7 }, '7', 'the receipt names another place'],
  [{ delivered: true, threadId: 't1' }, UNNAMED, 'the receipt names another place'],
  [{ delivered: true, threadId: null, partial: true, reason: 'Long' }, null, 'the server posted only a part: Long'],
  [{ delivered: true, threadId: null, partial: 'no' }, null, 'the server posted only a part'],
  [{ delivered: false, partial: true }, null, 'the server posted only a part'],
  [{ delivered: false, messageId: 'p1' }, null, 'the server refused, yet named a message'],
  [{ delivered: false, messageId: 0 }, null, 'the server refused, yet named a message'],
])('%j for the thread %s is unknown', (receipt, sent, detail) => {
  expect(classifyReceipt(receipt, sent)).toEqual({ outcome: 'unknown', detail });
});

test('whatever a server answers, a receipt is never delivered to two different places', () => {
  const places = [null, 't1', 't2'];
  const field = fc.oneof(fc.boolean(), fc.constantFrom(...places), fc.jsonValue({ maxDepth: 1 }));
  const fields = { delivered: field, threadId: field, messageId: field, partial: field, reason: field };
  fc.assert(
    fc.property(fc.oneof(fc.record(fields, { requiredKeys: [] }), fc.jsonValue()), (receipt) => {
      const deliveredTo = places.filter((sent) => classifyReceipt(receipt, sent).outcome === 'delivered');
      expect(deliveredTo).toEqual(deliveredTo.length > 0 ? [receipt.threadId] : []);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
