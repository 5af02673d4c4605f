/** A list up to this long stays inside its record, and so does a run of new entries that is shorter. */
const INLINE = 24;

/** Part of a page, or entries that are in none. */
type Piece = [page: string, from: number, to: number] | { entries: unknown[] };

export interface Pages {
  newId(): string;
  get(id: string): unknown[];
  /** `undefined` deletes. */
  put(id: string, page: unknown[] | undefined): void;
}

/**
 * Keeps a record that is rewritten at each commit small. A long list, such as a queue of posts, goes into pages that are
 * written once, and the record names the parts of them that it still has. Entries are known by identity.
 */
export class ListPager {
  readonly #pages = new Map<string, unknown[]>();
  readonly #places = new Map<unknown, [page: string, index: number]>();

  constructor(private readonly pages: Pages) {}

  pack(record: object): object {
    const used = new Set<string>();
    const packed = mapLists(record, (value) =>
      Array.isArray(value) && value.length > INLINE ? { $pieces: this.#piecesOf(value, used) } : undefined,
    );
    for (const [id, page] of this.#pages) {
      if (used.has(id)) continue;
      for (const entry of page) if (this.#places.get(entry)?.[0] === id) this.#places.delete(entry);
      this.#pages.delete(id);
      this.pages.put(id, undefined);
    }
    return packed;
  }

  unpack(packed: object): object {
    const entriesOf = (piece: Piece) =>
      Array.isArray(piece) ? this.#page(piece[0]).slice(piece[1], piece[2]) : piece.entries;
    return mapLists(packed, (value) => (value as { $pieces?: Piece[] }).$pieces?.flatMap(entriesOf));
  }

  #piecesOf(list: unknown[], used: Set<string>): Piece[] {
    const pieces: Piece[] = [];
    for (const entry of list) {
      const [page, index] = this.#places.get(entry) ?? [];
      const last = pieces.at(-1);
      if (page === undefined) {
        if (last && !Array.isArray(last)) last.entries.push(entry);
        else pieces.push({ entries: [entry] });
      } else if (Array.isArray(last) && last[0] === page && last[2] === index) last[2]++;
      else pieces.push([page, index!, index! + 1]);
    }
    return pieces.map((piece) => {
      if (!Array.isArray(piece) && piece.entries.length >= INLINE) {
        const id = this.pages.newId();
        this.pages.put(id, this.#remember(id, piece.entries));
        piece = [id, 0, piece.entries.length];
      }
      if (Array.isArray(piece)) used.add(piece[0]);
      return piece;
    });
  }

  #page(id: string): unknown[] {
    return this.#pages.get(id) ?? this.#remember(id, this.pages.get(id));
  }

  #remember(id: string, page: unknown[]): unknown[] {
    this.#pages.set(id, page);
    for (const [index, entry] of page.entries()) this.#places.set(entry, [id, index]);
    return page;
  }
}

/** Puts what `replace` gives in the place of each object or list for which it gives anything. The rest is shared. */
function mapLists<Value>(value: Value, replace: (value: object) => object | undefined): Value {
  if (typeof value !== 'object' || value === null) return value;
  const replaced = replace(value);
  if (replaced) return replaced as Value;
  // `for…in` would make a string of each index.
  if (Array.isArray(value)) {
    const mapped = value.map((part: unknown) => mapLists(part, replace));
    return mapped.every((part, at) => part === value[at]) ? value : (mapped as Value);
  }
  let copy: Value | undefined;
  for (const key in value) {
    const part = value[key];
    const mapped = mapLists(part, replace);
    if (mapped !== part) (copy ??= { ...value })[key] = mapped;
  }
  return copy ?? value;
}
