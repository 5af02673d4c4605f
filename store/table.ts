import type { z } from 'zod';

const END = '\x1f';

type Part = string | number;
type Kind = 'text' | 'number';
type PartsOf<Kinds extends readonly Kind[]> = {
  -readonly [At in keyof Kinds]: Kinds[At] extends 'text' ? string : number;
};
type Prefixes<Parts> = Parts extends [...infer Head, unknown] ? Parts | Prefixes<Head> : [];

/** Only a table makes one, and the store then knows the type of its value. */
export type Key<Value> = string & { readonly value: Value };

export interface Range<Parts, Value> {
  gte: string;
  lt: string;
  table: { parts(key: string): Parts; schema: z.ZodType<Value> };
}

/** Anyone's text is escaped, so that it holds no separator and nothing that UTF-8 would lose. */
const write = (part: Part) =>
  typeof part === 'number' ? String(part).padStart(12, '0') : JSON.stringify(part).slice(1, -1);

/** A key is the table's name and its parts, each ended by a separator. Numbers are whole and not negative. */
export class Table<const Kinds extends readonly Kind[], Value, Parts extends Part[] = PartsOf<Kinds>> {
  /** `name` begins with no small letter, which keeps its keys apart from those of format 1. */
  constructor(
    readonly name: string,
    private readonly kinds: Kinds,
    readonly schema: z.ZodType<Value>,
  ) {}

  key(...parts: Parts): Key<Value> {
    return this.#prefix(parts) as Key<Value>;
  }

  /** Every row whose key begins with these parts. */
  range(...parts: Prefixes<Parts>): Range<Parts, Value> {
    return this.#under(this.#prefix(parts));
  }

  /** The rows of an agent and of its forks, where the first part is an agent. */
  ofFamily(family: string): Range<Parts, Value>[] {
    return [this.#under(this.#prefix([family])), this.#under(`${this.#prefix([])}${write(family)}/`)];
  }

  parts(key: string): Parts {
    const written = key.split(END);
    return this.kinds.map((kind, at) =>
      kind === 'number' ? Number(written[at + 1]) : (JSON.parse(`"${written[at + 1]}"`) as string),
    ) as Parts;
  }

  #prefix(parts: Part[]): string {
    let key = this.name + END;
    for (const part of parts) key += write(part) + END;
    return key;
  }

  #under(prefix: string): Range<Parts, Value> {
    const lt = prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1);
    return { gte: prefix, lt, table: this };
  }
}

/** What a table's own class needs of the store. The store imports the tables, to migrate them. */
export interface Rows {
  nextId(): string;
  get<Value>(key: Key<Value>): Value | undefined;
  need<Value>(key: Key<Value>): Value;
  put<Value>(key: Key<Value>, value: NoInfer<Value> | undefined): void;
  delete(key: Key<unknown>): void;
  beforeCommit(stage: () => void): void;
  committed(): Promise<void>;
  page<Parts, Value>(range: Range<Parts, Value>, limit: number, reverse?: boolean): Promise<[Parts, Value][]>;
  scan<Parts, Value>(
    range: Range<Parts, Value>,
    size?: number,
    onDamage?: () => void,
  ): AsyncGenerator<[Parts, Value][]>;
}
