import { CAPABILITIES, OBSERVE_ALL, type Capability } from '../../protocol/mcpl.ts';
import type { Manifest } from '../../protocol/mcpl-manifest.ts';
import type { Finding, ServerSettings } from './contract.ts';
import { deriveGrant, listed, matches, needsAllow, offered, permits } from './grant.ts';

export const LEGACY_POLICY = '"legacyPolicy": true';

const list = (values: string[]) => `[${values.map((value) => JSON.stringify(value)).join(', ')}]`;

/** What stays broken while each of these is withheld. */
const NEEDED_FOR: Partial<Record<Capability, string>> = {
  'channels.publish': 'no reply can be posted there',
  'channels.register': 'it has no channel to answer in',
  'channels.incoming': 'the messages of its open channels are refused',
  pushEvents: 'its events are refused, and with them mentions in closed channels',
};

/** The config that would grant those of `paths` that the settings withhold. */
export function fixToGrant(paths: Capability[], settings: ServerSettings): string | undefined {
  const withParent = paths.includes('inferenceRequest.streaming') ? [...paths, 'inferenceRequest' as const] : paths;
  const withheld = [...new Set(withParent)].filter((path) => !permits(settings, path));
  const deny = settings.deny.filter((pattern) => !withheld.some((path) => matches(pattern, path)));
  const allow = withheld.filter((path) => needsAllow(path) && !listed(settings.allow, path));
  const lines = [
    ...(deny.length < settings.deny.length ? [`"deny": ${list(deny)}`] : []),
    ...(allow.length > 0 ? [`"allow": ${list([...settings.allow, ...allow])}`] : []),
  ];
  return lines.join(', ') || undefined;
}

/** A misspelt pattern does nothing, which is the opposite of what its author believes. */
function idlePatterns(key: string, patterns: string[], names: readonly string[], noun: string): Finding[] {
  const idle = patterns.filter((pattern) => !names.some((name) => matches(pattern, name)));
  return idle.map((pattern) => {
    const beneath = names.filter((name) => name.startsWith(`${pattern.replace(/\.?\*$/, '')}.`));
    return {
      problem: `"${pattern}" in "${key}" matches no ${noun}`,
      fix: `"${key}": ${list(patterns.flatMap((other) => (other === pattern ? beneath : [other])))}`,
    };
  });
}

export const settingsFindings = ({ deny, allow }: ServerSettings): Finding[] => [
  ...idlePatterns('deny', deny, CAPABILITIES, 'capability'),
  ...idlePatterns('allow', allow, [...CAPABILITIES, OBSERVE_ALL], 'capability'),
];

export function manifestFindings(manifest: Manifest, settings: ServerSettings): Finding[] {
  const { capabilities } = deriveGrant(manifest, settings);
  const offer = offered(manifest);
  const findings = idlePatterns(
    'disabledFeatureSets',
    settings.disabledFeatureSets,
    [...manifest.sets.keys()],
    'feature set',
  );

  for (const path of offer) {
    if (!NEEDED_FOR[path] || capabilities.includes(path)) continue;
    findings.push({ problem: `${path} is denied, so ${NEEDED_FOR[path]}`, fix: fixToGrant([path], settings) });
  }
  if (offer.includes('channels.incoming') && !offer.includes('channels.publish')) {
    findings.push({ problem: 'the server does not offer channels.publish, so only its own tools can post there' });
  }
  if (settings.legacyPolicy) return findings;

  for (const [name, uses] of manifest.sets) {
    if (listed(settings.disabledFeatureSets, name)) continue;
    const off = `the feature set "${name}" is off`;
    const unoffered = uses.filter((path) => !offer.includes(path));
    const withheld = uses.filter((path) => !capabilities.includes(path));
    if (uses.length === 0) {
      findings.push({ problem: `${off}: its "uses" is not a list of capabilities`, fix: LEGACY_POLICY });
    } else if (unoffered.length > 0) {
      findings.push({
        problem: `${off}: it uses ${unoffered.join(', ')}, which the server does not advertise`,
        fix: LEGACY_POLICY,
      });
    } else if (withheld.length > 0) {
      findings.push({
        problem: `${off}: it uses ${withheld.join(', ')}, which is not granted`,
        fix: fixToGrant(withheld, settings),
      });
    }
  }
  const declared = [...manifest.sets.values()];
  if (capabilities.includes('pushEvents') && !declared.some((uses) => uses.includes('pushEvents'))) {
    findings.push({
      problem: 'no feature set lists pushEvents in its "uses", so every event that the server pushes is refused',
      fix: declared.length > 0 ? LEGACY_POLICY : undefined,
    });
  }
  return findings;
}
