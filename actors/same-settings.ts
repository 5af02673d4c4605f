type Fields = Record<string, unknown>;

const isData = (value: unknown): value is Fields =>
  Array.isArray(value) || (typeof value === 'object' && value !== null && isPlain(Object.getPrototypeOf(value)));

/** Asked in this way, it holds for an object of another realm too. */
const isPlain = (prototype: unknown) => prototype === null || Object.getPrototypeOf(prototype) === null;

/** Data is compared by value. A function or an instance of a class, such as a model, equals only itself. */
const isSame = (a: unknown, b: unknown): boolean =>
  Object.is(a, b) || (isData(a) && isData(b) && changedKeys(a, b).length === 0);

export const changedKeys = (before: object, after: object): string[] =>
  Object.keys({ ...before, ...after }).filter((key) => !isSame((before as Fields)[key], (after as Fields)[key]));
