/** The revisions of MCP, on which MCPL rides. Each list has the newest first. */

/** These open with `initialize`. MCPL is negotiated there, so it exists only in these. */
export const HANDSHAKE_REVISIONS: readonly string[] = [
  '2025-11-25',
  '2025-06-18',
  '2025-03-26',
  '2024-11-05',
  '2024-10-07',
];

/** These have no handshake and no session: each request names its revision and its client in `_meta`. */
export const STATELESS_REVISIONS: readonly string[] = ['2026-07-28'];

export const META_REVISION = 'io.modelcontextprotocol/protocolVersion';
export const META_CLIENT = 'io.modelcontextprotocol/clientInfo';
export const META_CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
