/**
 * Finds the revision of MCP that a server speaks. `initialize` always goes first, where MCP suggests probing with
 * `server/discover`: MCPL is negotiated in it, and connectors expect no other first message.
 */
import { fieldsOf, isRecord, stringsOf } from '../../protocol/mcpl-fields.ts';
import { MAX_CONTENT_BYTES } from '../../protocol/mcpl-limits.ts';
import {
  HANDSHAKE_REVISIONS,
  META_CAPABILITIES,
  META_CLIENT,
  META_REVISION,
  STATELESS_REVISIONS,
} from '../../protocol/mcpl-revisions.ts';
import type { Peer } from './peer.ts';
import { CODE } from './reply.ts';

const CLIENT = { name: 'sayso', version: '0.2.0' };

const INITIALIZE = {
  clientInfo: CLIENT,
  capabilities: {
    experimental: {
      mcpl: {
        version: '0.5',
        pushEvents: true,
        featureSets: true,
        modelInfo: true,
        inferenceLifecycle: true,
        contextHooks: { beforeInference: true },
        inferenceRequest: { streaming: true },
        channels: true,
        eventCoalescing: true,
        eventAdmission: { structuredRefusals: true, maxContentBytes: MAX_CONTENT_BYTES },
      },
    },
  },
};

/** How a server that has no handshake turns down `initialize`. */
export const NO_HANDSHAKE: readonly unknown[] = [
  CODE.unsupportedRevision,
  CODE.headerMismatch,
  CODE.unknownMethod,
  CODE.invalidRequest,
  CODE.invalidParams,
];

export interface Greeting {
  /** Whether the revision is one without a handshake, in which a server says nothing unasked. */
  stateless: boolean;
  /** The server's `tools` capability. */
  tools: unknown;
  /** The manifest, unless it is a plain MCP server. */
  mcpl?: Record<string, unknown>;
}

/** Runs before the next frame is read. */
type Settle = (outcome: Greeting | { failure: string }) => void;

const mismatch = (theirs: string[]) => ({
  failure:
    `the server speaks MCP ${theirs.join(', ')}, and Sayso speaks ` +
    `${[...STATELESS_REVISIONS, ...HANDSHAKE_REVISIONS].join(', ')}; upgrade whichever is older`,
});

export function greet(peer: Peer, settle: Settle, untried = HANDSHAKE_REVISIONS): void {
  const [protocolVersion, ...older] = untried;
  peer.call('initialize', { protocolVersion, ...INITIALIZE }, (answer) => {
    if (answer.kind === 'result') return settle(accept(peer, answer.result));
    if (answer.kind !== 'error' || !NO_HANDSHAKE.includes(answer.code)) return settle({ failure: answer.detail });
    const supported = stringsOf(fieldsOf(answer.data).supported);
    const shared = older.filter((revision) => supported.includes(revision));
    if (shared.length > 0) return greet(peer, settle, shared);
    const stateless = STATELESS_REVISIONS.find((revision) => supported.length === 0 || supported.includes(revision));
    if (stateless) discover(peer, stateless, answer.detail, settle);
    else settle(mismatch(supported));
  });
}

function accept(peer: Peer, result: unknown): Parameters<Settle>[0] {
  if (!isRecord(result)) return { failure: 'the result of initialize is not an object' };
  const { tools, experimental } = fieldsOf(result.capabilities);
  const { mcpl } = fieldsOf(experimental);
  const [revision] = stringsOf([result.protocolVersion]);
  // What a connector can do is in its manifest, whatever it says of MCP.
  if (!isRecord(mcpl) && revision !== undefined && !HANDSHAKE_REVISIONS.includes(revision)) {
    if (!STATELESS_REVISIONS.includes(revision)) return mismatch([revision]);
    return { failure: `the server answered initialize with MCP ${revision}, which has no initialize` };
  }
  peer.notify('notifications/initialized', {});
  return { stateless: false, tools, mcpl: isRecord(mcpl) ? mcpl : undefined };
}

function discover(peer: Peer, revision: string, refusal: string, settle: Settle): void {
  peer.meta = { [META_REVISION]: revision, [META_CLIENT]: CLIENT, [META_CAPABILITIES]: {} };
  peer.call('server/discover', {}, (answer) => {
    if (answer.kind !== 'result') {
      const supported = answer.kind === 'error' ? stringsOf(fieldsOf(answer.data).supported) : [];
      if (supported.length > 0 && !supported.includes(revision)) return settle(mismatch(supported));
      return settle({ failure: `${refusal} (and server/discover: ${answer.detail})` });
    }
    const { supportedVersions, capabilities } = fieldsOf(answer.result);
    const supported = stringsOf(supportedVersions);
    if (supported.includes(revision)) settle({ stateless: true, tools: fieldsOf(capabilities).tools });
    else settle(supported.length > 0 ? mismatch(supported) : { failure: refusal });
  });
}
