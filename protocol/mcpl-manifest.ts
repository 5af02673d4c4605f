import { fieldsOf, isRecord } from './mcpl-fields.ts';
import { CAPABILITIES, type Capability } from './mcpl.ts';

export interface Manifest {
  /** MCPL 0.4, which is older than the policy exchange. */
  early: boolean;
  advertised: Capability[];
  /** What each feature set uses. The list is empty when the declaration is invalid. */
  sets: Map<string, Capability[]>;
}

export const isCapability = (path: unknown): path is Capability => CAPABILITIES.includes(path as Capability);

function advertises(manifest: Record<string, unknown>, path: Capability): boolean {
  let node: unknown = manifest;
  for (const name of path.split('.')) {
    node = fieldsOf(node)[name];
    if (node === true) return true;
  }
  return path === 'inferenceRequest' && isRecord(node);
}

function readSets(declared: unknown): Manifest['sets'] {
  const entries = Array.isArray(declared)
    ? declared.map((set: unknown) => [fieldsOf(set).name, set] as const)
    : Object.entries(fieldsOf(declared));
  const sets: Manifest['sets'] = new Map();
  for (const [name, set] of entries) {
    const { uses } = fieldsOf(set);
    if (typeof name === 'string') sets.set(name, Array.isArray(uses) && uses.every(isCapability) ? uses : []);
  }
  return sets;
}

/** What is malformed advertises nothing. Tools are advertised by MCP's own capabilities, never by the manifest. */
export const readManifest = (manifest: Record<string, unknown>, hasTools: boolean): Manifest => ({
  early: manifest.version === '0.4',
  advertised: CAPABILITIES.filter((path) => (path === 'tools' ? hasTools : advertises(manifest, path))),
  sets: readSets(manifest.featureSets),
});
