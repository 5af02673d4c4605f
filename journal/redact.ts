import { createHmac, randomBytes } from 'node:crypto';
import { SEND_TOOLS } from '../machines/turn/calls.ts';
import type { Step } from '../protocol/journal.ts';
import { BUILT_IN_NAMES } from '../protocol/tool-names.ts';

const list = (names: string) => names.trim().split(/\s+/);

/** Keys whose strings are the charts' own vocabulary. */
const VOCABULARY = list(`
  type kind behavior rule sender refusal script source why cause causes outcome chunks state phase reason via what
  decisions removed remedies keeps limit line after warning lastProse unsent route envelope stage unroutable privateBy proseRouting sameRoundThinkTextPolicy fallback`);

/** Keys whose strings are ids that the host counted out. */
const HOST_IDS = list(
  'id turnId streamId scriptId segment segments part announcement owed bounces draftId draftIds includes claim claims posts',
);

/** The string under any other key is masked, so a field that is added later is safe before anyone thinks of it. */
export const KEPT_KEYS = new Set([...VOCABULARY, ...HOST_IDS]);

/** Replay derives what a call does from its name. */
const KEPT_TOOLS = new Set([...BUILT_IN_NAMES, ...SEND_TOOLS]);

/** MCPL's own tags. Any other may hold a name. */
export const CHAT_TAG =
  /^chat:(addressed|mention|reply|dm|ambient|broadcast|(to|from)-(human|bot|self|agent)|edited|deleted|reaction(-remove)?|system|has-(image|audio|file|link)|command|private|group|thread)$/;

const REMEMBERED = 10_000;

/**
 * Replaces names with pseudonyms. Equal names stay equal, which is all that the charts ask of them. The key is random
 * and is never written, so a guessed name cannot be checked against a log, nor one log against another.
 */
export class Redactor {
  readonly #key = randomBytes(32);
  readonly #recent = new Map<string, string>();

  step({ agent, states, words, ...rest }: Step): Step {
    return { agent: this.agent(agent), ...(this.#mask(rest, '') as typeof rest), states };
  }

  /** A fork keeps its template's pseudonym as a prefix. */
  agent(name: string): string {
    const slash = name.indexOf('/');
    return slash < 0 ? this.pseudonym(name) : `${this.pseudonym(name.slice(0, slash))}/${this.pseudonym(name)}`;
  }

  #mask(value: unknown, key: string): unknown {
    if (typeof value === 'string') {
      const isKnown = (key === 'tool' && KEPT_TOOLS.has(value)) || (key === 'tags' && CHAT_TAG.test(value));
      return isKnown || KEPT_KEYS.has(key) ? value : this.pseudonym(value);
    }
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((entry) => this.#mask(entry, key));
    const masked: Record<string, unknown> = {};
    for (const [name, entry] of Object.entries(value)) masked[name] = this.#mask(entry, name);
    return masked;
  }

  pseudonym(text: string): string {
    let pseudonym = this.#recent.get(text);
    if (pseudonym === undefined) {
      if (this.#recent.size >= REMEMBERED) this.#recent.clear();
      pseudonym = `x${createHmac('sha256', this.#key).update(text, 'utf16le').digest('hex').slice(0, 12)}`;
      this.#recent.set(text, pseudonym);
    }
    return pseudonym;
  }
}
