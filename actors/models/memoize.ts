/** Computes once for each object, and forgets when the object is gone. */
export function memoize<Key extends object, Value extends object | string>(compute: (key: Key) => Value) {
  const cache = new WeakMap<Key, Value>();
  return (key: Key): Value => {
    let value = cache.get(key);
    if (value === undefined) cache.set(key, (value = compute(key)));
    return value;
  };
}
