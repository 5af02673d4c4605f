import type { CallPart } from '../../protocol/messages.ts';
import { TAG, unescapeMarkup, withoutCutTag } from './xml-markup.ts';

export interface WrittenCall {
  name: string;
  parameters: [name: string, value: string][];
  flaw?: CallPart['flaw'];
}

const NAME_ATTRIBUTE = /\bname\W*([\w.-]+)/gi;

/**
 * Splits a whole response into runs of prose and calls. Once markup has gone wrong there is no telling where it ends,
 * so nothing after that is prose, though later calls are still read.
 */
export function readXml(text: string, toolNames: readonly string[], atTokenLimit: boolean): (string | WrittenCall)[] {
  const reader = new XmlReader(toolNames);
  let position = 0;
  for (const match of text.matchAll(TAG)) {
    const [whole, slash, name = '', attributes = '', end] = match;
    const tag = { name: name.toLowerCase().replace(/s$/, ''), closes: slash === '/', attributes, whole: end === '>' };
    if (!reader.read(text.slice(position, match.index), tag)) return reader.pieces;
    position = match.index + whole.length;
  }
  reader.end(withoutCutTag(text.slice(position)), atTokenLimit ? 'cut-off' : 'unparsable');
  return reader.pieces;
}

interface Tag {
  /** In the singular. */
  name: string;
  closes: boolean;
  attributes: string;
  whole: boolean;
}

class XmlReader {
  readonly pieces: (string | WrittenCall)[] = [];
  readonly #toolNames: readonly string[];
  #place: 'prose' | 'block' | 'results' = 'prose';
  #call: WrittenCall | undefined;
  #parameter: string | undefined;
  #calls = 0;
  #broken = false;

  constructor(toolNames: readonly string[]) {
    this.#toolNames = toolNames;
  }

  /** Takes a tag and the text before it. Returns false when the rest is to be dropped. */
  read(text: string, tag: Tag): boolean {
    if (this.#place === 'results') {
      if (tag.name === 'function_result' && tag.closes) this.#place = 'prose';
      if (tag.name !== 'function_call' && tag.name !== 'invoke') return true;
      [this.#place, text] = ['prose', ''];
    }
    if (this.#call && this.#parameter !== undefined && tag.name === 'parameter' && tag.closes && tag.whole) {
      this.#call.parameters.push([this.#parameter, unescapeMarkup(text)]);
      this.#parameter = undefined;
      return true;
    }
    // Text that runs into a closing tag was inside the markup before it.
    if (tag.closes && this.#place === 'prose' && this.pieces.length > 0) this.#broken = true;
    this.#readText(text, 'unparsable');
    if (!tag.whole) this.#spoil('unparsable');
    if (!tag.whole && tag.closes) return true;

    if (tag.name === 'function_result' && !this.#call) {
      // Whatever follows a made-up result rests on it.
      if (this.#calls > 0 && !this.#broken) return false;
      if (!tag.closes) this.#place = 'results';
    } else if (tag.name === 'function_call') this.#readBlock(tag);
    else if (tag.name === 'invoke') this.#readInvoke(tag);
    else this.#readParameter(tag);
    return true;
  }

  end(text: string, flaw: WrittenCall['flaw']): void {
    if (this.#place === 'results') return;
    if (this.#call) this.#call.flaw = flaw;
    this.#readText(text, flaw);
    if (this.#calls === 0 && (this.#broken || this.#place === 'block')) this.#add('unknown', flaw);
  }

  #readText(text: string, flaw: WrittenCall['flaw']): void {
    if (this.#call) {
      if (text.trim() || this.#parameter !== undefined) this.#spoil(flaw);
      this.#parameter = undefined;
    } else if (this.#place === 'block') this.#guessCalls(text, flaw);
    else if (!this.#broken) this.pieces.push(text);
  }

  #readBlock({ closes, attributes }: Tag): void {
    if (this.#call || (closes && this.#calls === 0)) this.#spoil('unparsable');
    this.#call = undefined;
    this.#place = closes ? 'prose' : 'block';
    this.#guessCalls(attributes, 'unparsable');
  }

  #readInvoke({ closes, attributes, whole }: Tag): void {
    if (closes !== Boolean(this.#call)) this.#spoil('unparsable');
    this.#call = undefined;
    if (closes) return;
    const name = nameIn(attributes);
    this.#call = this.#add(name ?? this.#namesIn(attributes)[0] ?? 'unknown');
    if (name === undefined || !whole || this.#place !== 'block') this.#spoil('unparsable');
    if (attributes.endsWith('/')) this.#call = undefined;
  }

  #readParameter({ name, closes, attributes }: Tag): void {
    const parameter = name === 'parameter' && !closes ? nameIn(attributes) : undefined;
    if (!this.#call || parameter === undefined) this.#spoil('unparsable');
    else if (attributes.endsWith('/')) this.#call.parameters.push([parameter, '']);
    else this.#parameter = parameter;
  }

  /** A call in some other form is not run, but its name counts: it may be the one that keeps the round private. */
  #guessCalls(text: string, flaw: WrittenCall['flaw']): void {
    if (!text.trim()) return;
    this.#broken = true;
    for (const name of this.#namesIn(text)) this.#add(name, flaw);
  }

  #namesIn(text: string): string[] {
    const words = text.match(/[\w-]+/g) ?? [];
    const named = [...text.matchAll(NAME_ATTRIBUTE)].map((match) => match[1]!);
    const names = new Set([...words.filter((word) => this.#toolNames.includes(word)), ...named]);
    return names.size > 0 ? [...names] : words.slice(0, 1);
  }

  #add(name: string, flaw?: WrittenCall['flaw']): WrittenCall {
    const call = { name, parameters: [], flaw };
    this.pieces.push(call);
    this.#calls++;
    return call;
  }

  #spoil(flaw: WrittenCall['flaw']): void {
    this.#broken = true;
    if (this.#call) this.#call.flaw ??= flaw;
  }
}

const nameIn = (attributes: string) => /^\s+name\s*=\s*(["'])([^"']+)\1\s*\/?$/i.exec(attributes)?.[2];
