import { refusalFor, unreachable } from '../../connectors/kit/http.ts';

const failure = (fields) => Object.assign(new Error('failed'), fields);
const noRoute = failure({ code: 'ENETUNREACH', syscall: 'connect' });
const timedOut = failure({ code: 'ETIMEDOUT', syscall: 'connect' });
const receiptAfter = (cause) => refusalFor(unreachable('chat.example', new TypeError('fetch failed', { cause })));

test.each([
  ['a network that is down', noRoute],
  [
    'a host none of whose addresses answers',
    Object.assign(new AggregateError([timedOut, noRoute]), { code: 'ETIMEDOUT' }),
  ],
  ['a name that cannot be looked up', failure({ code: 'EAI_FAIL', syscall: 'getaddrinfo' })],
  ['an expired certificate', failure({ code: 'CERT_HAS_EXPIRED' })],
  ['a certificate that cannot be checked', failure({ code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' })],
])('a post that meets %s was never sent, and is tried again', (_, cause) => {
  expect(receiptAfter(cause)).toEqual({ refused: expect.stringContaining('cannot reach'), retryAfterMs: 2000 });
});

test.each([
  ['a network that goes down later', failure({ code: 'ENETUNREACH', syscall: 'read' })],
  ['a reset', failure({ code: 'ECONNRESET', syscall: 'read' })],
  ['a closed socket', failure({ code: 'UND_ERR_SOCKET' })],
])('a post that meets %s stays in doubt', (_, cause) => {
  expect(receiptAfter(cause)).toBeUndefined();
});
