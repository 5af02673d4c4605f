import { CAPABILITIES, type Capability } from '../../protocol/mcpl.ts';
import type { Manifest } from '../../protocol/mcpl-manifest.ts';
import type { ServerSettings } from './contract.ts';
import { CODE, refuse, type Failure } from './reply.ts';

export interface Grant {
  capabilities: readonly Capability[];
  /** What each declared feature set may use. A set that is off may use nothing. */
  sets: ReadonlyMap<string, readonly Capability[]>;
}

export const NO_GRANT: Grant = { capabilities: [], sets: new Map() };

/** `*` stands for exactly one part of a dotted name. */
export function matches(pattern: string, name: string): boolean {
  const wanted = pattern.split('.');
  const given = name.split('.');
  return wanted.length === given.length && wanted.every((part, at) => part === '*' || part === given[at]);
}

export const listed = (patterns: readonly string[], name: string): boolean =>
  patterns.some((pattern) => matches(pattern, name));

/** These let a server write the prompt, or spend the operator's tokens. */
export const needsAllow = (path: Capability): boolean => path === 'inferenceRequest' || path.includes('.inject.');

export function permits(settings: ServerSettings, path: Capability): boolean {
  if (listed(settings.deny, path)) return false;
  if (path === 'inferenceRequest.streaming') return permits(settings, 'inferenceRequest');
  return !needsAllow(path) || listed(settings.allow, path);
}

/**
 * With voice configured, discord-mcpl advertises three channel paths, and uses all seven as its feature sets say.
 * So a 0.4 server that advertises any channel path is taken at the word of its sets for the others.
 */
export function offered({ early, advertised, sets }: Manifest): Capability[] {
  const isChannelPath = (path: Capability) => path.startsWith('channels.');
  if (!early || !advertised.some(isChannelPath)) return advertised;
  const used = new Set([...sets.values()].flat().filter(isChannelPath));
  return CAPABILITIES.filter((path) => advertised.includes(path) || used.has(path));
}

export function deriveGrant(manifest: Manifest, settings: ServerSettings): Grant {
  const capabilities = offered(manifest).filter((path) => permits(settings, path));
  const mayUse = (name: string, uses: Capability[]) => {
    if (listed(settings.disabledFeatureSets, name)) return [];
    if (settings.legacyPolicy) return capabilities;
    return uses.every((path) => capabilities.includes(path)) ? uses : [];
  };
  return { capabilities, sets: new Map([...manifest.sets].map(([name, uses]) => [name, mayUse(name, uses)])) };
}

/** What is left when MCPL is off. */
export const toolsOnly = ({ capabilities }: Grant): Grant => ({
  ...NO_GRANT,
  capabilities: capabilities.filter((path) => path === 'tools'),
});

/** What both allow: the grant while a change waits for its receipt. */
export function intersect(old: Grant, next: Grant): Grant {
  const both = (a: readonly Capability[], b: readonly Capability[] = []) => a.filter((path) => b.includes(path));
  return {
    capabilities: both(next.capabilities, old.capabilities),
    sets: new Map([...next.sets].map(([name, uses]) => [name, both(uses, old.sets.get(name))])),
  };
}

/** The params of `featureSets/update`. Some servers only add what is `enabled`, so the others are named too. */
export function policyOf({ capabilities, sets }: Grant, manifest: Manifest) {
  const named = (on: boolean) => [...sets].filter(([, uses]) => uses.length > 0 === on).map(([name]) => name);
  return {
    effectiveCapabilities: capabilities,
    deniedCapabilities: offered(manifest).filter((path) => !capabilities.includes(path)),
    enabled: named(true),
    disabled: named(false),
  };
}

export function checkCapability(grant: Grant, capability: Capability): Failure | undefined {
  if (grant.capabilities.includes(capability)) return undefined;
  return refuse(CODE.notGranted, 'not_permitted', `${capability} is not granted`, { capability });
}

export function checkFeatureSet(grant: Grant, featureSet: unknown, capability: Capability): Failure | undefined {
  if (typeof featureSet !== 'string') return refuse(CODE.invalidParams, 'invalid', 'featureSet: expected a string');
  const uses = grant.sets.get(featureSet);
  if (uses?.includes(capability)) return undefined;
  const subject = `the feature set "${featureSet}"`;
  if (!uses) return refuse(CODE.undeclaredSet, 'invalid', `${subject} was never declared`, { featureSet });
  if (uses.length === 0) return refuse(CODE.featureSetOff, 'not_permitted', `${subject} is off`, { featureSet });
  const mismatch = `declaration mismatch: ${subject} does not list ${capability} in its uses`;
  return refuse(CODE.notGranted, 'not_permitted', mismatch, { capability, featureSet });
}

export const checkPush = (grant: Grant, featureSet: unknown, channelScoped: boolean): Failure | undefined =>
  checkCapability(grant, 'pushEvents') ??
  checkFeatureSet(grant, featureSet, 'pushEvents') ??
  (channelScoped ? checkCapability(grant, 'channels.incoming') : undefined);
