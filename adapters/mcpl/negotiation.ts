import { isDeepStrictEqual } from 'node:util';
import { fieldsOf, isRecord, stringsOf } from '../../protocol/mcpl-fields.ts';
import { isCapability, readManifest, type Manifest } from '../../protocol/mcpl-manifest.ts';
import type { Answer, Finding, ServerSettings } from './contract.ts';
import { fixToGrant, LEGACY_POLICY, manifestFindings } from './findings.ts';
import { deriveGrant, intersect, NO_GRANT, policyOf, toolsOnly, type Grant } from './grant.ts';
import { greet, type Greeting } from './greeting.ts';
import type { Peer } from './peer.ts';
import type { Reporter } from './reporter.ts';

export interface NegotiationSetup {
  peer: Peer;
  settings: ServerSettings;
  reporter: Reporter;
  /** The grant has gone live, or changed. It is called before the next frame is read. */
  granted(grant: Grant, first: boolean): void;
  failed(reason: string): void;
}

const explain = (answer: Answer, otherwise: string) => (answer.kind === 'result' ? otherwise : answer.detail);

/** Agrees with the server on what one connection may do, at the handshake and whenever its manifest changes. */
export class Negotiation {
  /** Absent until the handshake is over. */
  grant?: Grant;
  /** Absent until the server has said what it speaks. */
  greeting?: Greeting;
  /** Absent for a plain MCP server, and once a server has turned MCPL off. */
  private manifest?: Manifest;
  /** What is wrong with the latest receipt. */
  private trouble?: Finding;

  constructor(private readonly setup: NegotiationSetup) {}

  /** The server speaks MCPL 0.4. */
  get isEarly(): boolean {
    return this.manifest?.early === true;
  }

  start(): void {
    const { peer, settings } = this.setup;
    greet(peer, (outcome) => {
      if ('failure' in outcome) return this.setup.failed(`the handshake failed: ${outcome.failure}`);
      this.greeting = outcome;
      const manifest = readManifest(outcome.mcpl ?? {}, Boolean(outcome.tools));
      if (outcome.mcpl) void this.propose(manifest);
      else this.apply(deriveGrant(manifest, settings));
    });
  }

  /** What the new manifest takes away goes at once. What it adds waits for the receipt. */
  async refetch(): Promise<void> {
    const { peer, settings, reporter } = this.setup;
    if (!this.manifest) return;
    const answer = await peer.request('mcpl/manifest', {});
    if (!this.manifest || answer.kind === 'lost') return;
    if (answer.kind !== 'result' || !isRecord(answer.result)) {
      return reporter.note(`the old manifest stands: ${explain(answer, 'the new one is not an object')}`);
    }
    const manifest = readManifest(answer.result, this.manifest.advertised.includes('tools'));
    if (!this.trouble && isDeepStrictEqual(manifest, this.manifest)) return;
    const before = this.grant ?? NO_GRANT;
    if (this.grant) this.apply(intersect(before, deriveGrant(manifest, settings)));
    await this.propose(manifest);
    reporter.note(`the manifest changed: ${describeChange(before, this.grant ?? NO_GRANT)}`);
  }

  findings(): Finding[] {
    const fromManifest = this.manifest ? manifestFindings(this.manifest, this.setup.settings) : [];
    return this.trouble ? [this.trouble, ...fromManifest] : fromManifest;
  }

  private propose(manifest: Manifest): Promise<void> {
    const { peer, settings } = this.setup;
    const grant = deriveGrant(manifest, settings);
    this.manifest = manifest;
    return new Promise((resolve) => {
      const settle = (answer: Answer) => {
        if (this.manifest === manifest) this.takeReceipt(answer, grant);
        resolve();
      };
      peer.call('featureSets/update', policyOf(grant, manifest), settle, { late: settle });
      // The policy is sent all the same, since later releases of the same connectors wait for it.
      if (settings.legacyPolicy) this.apply(grant);
    });
  }

  private takeReceipt(answer: Answer, grant: Grant): void {
    const { settings } = this.setup;
    if (answer.kind === 'lost' || answer.kind === 'unsent') return this.setup.failed(answer.detail);
    const receipt = fieldsOf(answer.kind === 'result' ? answer.result : undefined);
    if (receipt.accepted === false) return this.takeRefusal(receipt, grant);
    if (receipt.accepted === true || settings.legacyPolicy) {
      this.trouble = undefined;
      for (const note of stringsOf(receipt.notes)) this.setup.reporter.noise(note);
      return this.apply(grant);
    }
    const effect = this.grant ? 'nothing new is granted' : 'only its tools work and its events are refused';
    this.trouble = {
      problem: `the server gave no receipt for the policy (${explain(answer, 'its result has no "accepted"')}), so ${effect}`,
      fix: LEGACY_POLICY,
    };
    if (!this.grant) this.apply(toolsOnly(grant));
  }

  private takeRefusal({ reason, missingCapabilities, fallback }: Record<string, unknown>, grant: Grant): void {
    const missing = stringsOf(missingCapabilities).filter(isCapability);
    const causes = [...stringsOf([reason]), ...missing.map((path) => `it needs ${path}`)];
    const refused = `the server refused the policy (${causes.join('; ') || 'it gave no reason'})`;
    const fix = fixToGrant(missing, this.setup.settings);
    this.manifest = undefined;
    this.trouble = { problem: fallback === 'mcp-only' ? `${refused}, so only its tools work` : refused, fix };
    if (fallback === 'mcp-only') this.apply(toolsOnly(grant));
    else this.setup.failed(refused);
  }

  private apply(grant: Grant): void {
    const before = this.grant;
    this.grant = grant;
    if (!isDeepStrictEqual(before, grant)) this.setup.granted(grant, !before);
  }
}

function describeChange(before: Grant, now: Grant): string {
  const held = ({ capabilities, sets }: Grant) =>
    new Set([...capabilities, ...[...sets].filter(([, uses]) => uses.length > 0).map(([name]) => `the set "${name}"`)]);
  const only = (a: Set<string>, b: Set<string>) => [...a].filter((name) => !b.has(name)).join(', ') || 'nothing';
  return `revoked ${only(held(before), held(now))}; granted ${only(held(now), held(before))}`;
}
