/** Computes once for each object, and forgets when the object is gone. */
export function memoize<Key extends object, Value extends object | string>(compute: (key: Key) => Value) {
  const cache = new WeakMap<Key, Value>();
  return (key: Key): Value => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, (value = compute(key)));
    return value;
  };
}

/**
 * Maps a list that mostly grows at its end, computing only where it differs from the last list with the same first
 * entry. One weak key for a whole list is far less work for the garbage collector than one for each entry.
 */
export function memoizeEach<Key extends object, Value>(compute: (key: Key) => Value) {
  const lastOf = memoize<Key, { keys: Key[]; values: Value[] }>(() => ({ keys: [], values: [] }));
  /** The result is valid until the next call. */
  return (list: readonly Key[]): readonly Value[] => {
    if (!list[0]) return [];
    const { keys, values } = lastOf(list[0]);
    list.forEach((key, index) => {
      if (keys[index] === key) return;
      values[index] = compute(key);
      keys[index] = key;
    });
    keys.length = values.length = list.length;
    return values;
  };
}
